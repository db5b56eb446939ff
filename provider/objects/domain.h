/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A protection domain, and which of its memory has relaxed ordering. */
#ifndef SB_PROVIDER_DOMAIN_H
#define SB_PROVIDER_DOMAIN_H

#include "context.h"

#define SB_LISTED_KEYS 16

/* Keys that a peer is told are relaxed. Each is cleared when its region goes. */
struct sb_listing {
	LIST_ENTRY(sb_listing) link;
	/* SB_LISTED_KEYS of them, with 0 for none. */
	__be32 *keys;
	unsigned int next;
};

struct sb_domain {
	struct ibv_pd *ibv;
	struct sb_context *context;

	LIST_ENTRY(sb_domain) link;
	/* Guards what follows. No lock is taken under it. */
	pthread_mutex_t lock;
	/* Trees whose entries are the keys themselves. */
	void *local_keys, *remote_keys;

	LIST_HEAD(, sb_listing) listings;
};

/* Returns NULL for a parent domain, and for one that was imported. */
static inline struct sb_domain *sb_domain_find(struct ibv_pd *ibv)
{
	return sb_registry_find(ibv);
}

void sb_domain_forget(struct sb_domain *domain);

bool sb_domain_is_relaxed(struct sb_domain *domain, uint32_t lkey);
void sb_domain_add_listing(struct sb_domain *domain,
			   struct sb_listing *listing);
void sb_domain_remove_listing(struct sb_domain *domain,
			      struct sb_listing *listing);
/* If @rkey is relaxed, it takes the place of the oldest, and this returns true. */
bool sb_domain_list(struct sb_domain *domain, struct sb_listing *listing,
		    uint32_t rkey);

/* These stand in for the provider's ops. */
struct ibv_pd *sb_domain_alloc(struct ibv_context *context);
int sb_domain_dealloc(struct ibv_pd *ibv);
struct ibv_mr *sb_domain_reg_mr(struct ibv_pd *ibv, void *address,
				size_t length, uint64_t iova,
				unsigned int access);
struct ibv_mr *sb_domain_reg_dmabuf_mr(struct ibv_pd *ibv, uint64_t offset,
				       size_t length, uint64_t iova, int fd,
				       int access);
int sb_domain_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *ibv,
		       void *address, size_t length, int access);
int sb_domain_dereg_mr(struct ibv_mr *mr);

#endif
