// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Whatever we fail to record counts as strictly ordered. */
#include "domain.h"

#include <endian.h>
#include <search.h>
#include <stdlib.h>

#define ENTRY(key) ((void *)(uintptr_t)(key))

static int compare(const void *a, const void *b)
{
	return (a > b) - (a < b);
}

struct ibv_pd *sb_domain_alloc(struct ibv_context *ibv_context)
{
	struct sb_context *context = sb_context_of(ibv_context);
	struct ibv_pd *ibv = context->real.alloc_pd(ibv_context);
	struct sb_domain *domain = ibv ? calloc(1, sizeof(*domain)) : NULL;

	if (!domain)
		return ibv;
	domain->ibv = ibv;
	domain->context = context;
	pthread_mutex_init(&domain->lock, NULL);
	if (sb_registry_add(domain) != domain) {
		free(domain);
		return ibv;
	}
	pthread_mutex_lock(&context->lock);
	LIST_INSERT_HEAD(&context->domains, domain, link);
	pthread_mutex_unlock(&context->lock);
	return ibv;
}

static void keep(void *entry __attribute__((unused)))
{
}

static void release(struct sb_domain *domain)
{
	pthread_mutex_lock(&domain->context->lock);
	LIST_REMOVE(domain, link);
	pthread_mutex_unlock(&domain->context->lock);
	tdestroy(domain->local_keys, keep);
	tdestroy(domain->remote_keys, keep);
	free(domain);
}

void sb_domain_forget(struct sb_domain *domain)
{
	sb_registry_remove(domain);
	release(domain);
}

int sb_domain_dealloc(struct ibv_pd *ibv)
{
	struct sb_context *context = sb_context_of(ibv->context);
	struct sb_domain *domain = sb_domain_find(ibv);
	int error;

	if (!domain)
		return context->real.dealloc_pd(ibv);
	/* Another thread may get this address for a new PD at once. */
	sb_registry_remove(domain);
	error = context->real.dealloc_pd(ibv);
	if (error)
		sb_registry_add(domain);
	else
		release(domain);
	return error;
}

/* In a child of fork(), a thread that is gone may hold the lock. */
static struct sb_domain *lock_domain(struct ibv_pd *ibv)
{
	struct sb_domain *domain = sb_domain_find(ibv);

	if (!domain || sb_context_inherited(domain->context))
		return NULL;
	pthread_mutex_lock(&domain->lock);
	return domain;
}

static struct ibv_mr *add_region(struct ibv_pd *ibv, struct ibv_mr *mr,
				 unsigned int access)
{
	bool relaxed = mr && access & IBV_ACCESS_RELAXED_ORDERING;
	struct sb_domain *domain = relaxed ? lock_domain(ibv) : NULL;

	if (domain) {
		tsearch(ENTRY(mr->lkey), &domain->local_keys, compare);
		tsearch(ENTRY(mr->rkey), &domain->remote_keys, compare);
		pthread_mutex_unlock(&domain->lock);
	}
	return mr;
}

/* Before the provider can give its keys to another. */
static void remove_region(const struct ibv_mr *mr)
{
	struct sb_domain *domain = lock_domain(mr->pd);
	struct sb_listing *listing;

	if (!domain)
		return;
	tdelete(ENTRY(mr->lkey), &domain->local_keys, compare);
	if (tdelete(ENTRY(mr->rkey), &domain->remote_keys, compare))
		LIST_FOREACH(listing, &domain->listings, link)
			for (int i = 0; i < SB_LISTED_KEYS; i++)
				if (listing->keys[i] == htobe32(mr->rkey))
					listing->keys[i] = 0;
	pthread_mutex_unlock(&domain->lock);
}

struct ibv_mr *sb_domain_reg_mr(struct ibv_pd *ibv, void *address,
				size_t length, uint64_t iova,
				unsigned int access)
{
	const union sb_ops *real = &sb_context_of(ibv->context)->real;

	return add_region(ibv, real->reg_mr(ibv, address, length, iova, access),
			  access);
}

struct ibv_mr *sb_domain_reg_dmabuf_mr(struct ibv_pd *ibv, uint64_t offset,
				       size_t length, uint64_t iova, int fd,
				       int access)
{
	const union sb_ops *real = &sb_context_of(ibv->context)->real;

	return add_region(ibv,
			  real->reg_dmabuf_mr(ibv, offset, length, iova, fd,
					      access),
			  access);
}

int sb_domain_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *ibv,
		       void *address, size_t length, int access)
{
	remove_region(mr);
	return sb_context_of(mr->context)
		->real.rereg_mr(mr, flags, ibv, address, length, access);
}

int sb_domain_dereg_mr(struct ibv_mr *mr)
{
	remove_region(mr);
	return sb_context_of(mr->context)->real.dereg_mr(mr);
}

bool sb_domain_is_relaxed(struct sb_domain *domain, uint32_t lkey)
{
	bool found;

	pthread_mutex_lock(&domain->lock);
	found = tfind(ENTRY(lkey), &domain->local_keys, compare);
	pthread_mutex_unlock(&domain->lock);
	return found;
}

void sb_domain_add_listing(struct sb_domain *domain, struct sb_listing *listing)
{
	pthread_mutex_lock(&domain->lock);
	memset(listing->keys, 0, SB_LISTED_KEYS * sizeof(*listing->keys));
	LIST_INSERT_HEAD(&domain->listings, listing, link);
	pthread_mutex_unlock(&domain->lock);
}

void sb_domain_remove_listing(struct sb_domain *domain,
			      struct sb_listing *listing)
{
	pthread_mutex_lock(&domain->lock);
	LIST_REMOVE(listing, link);
	pthread_mutex_unlock(&domain->lock);
}

bool sb_domain_list(struct sb_domain *domain, struct sb_listing *listing,
		    uint32_t rkey)
{
	bool found;

	pthread_mutex_lock(&domain->lock);
	found = tfind(ENTRY(rkey), &domain->remote_keys, compare);
	if (found)
		listing->keys[listing->next++ % SB_LISTED_KEYS] = htobe32(rkey);
	pthread_mutex_unlock(&domain->lock);
	return found;
}
