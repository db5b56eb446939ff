// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "registry.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdint.h>

#define CACHE_BITS 4

/* Spares a split QP's posts and polls a lock that all threads share. */
static __thread struct cached {
	const void *object;
	void *record;
	unsigned long generation;
} cache[1 << CACHE_BITS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_ulong generation = 1;
static unsigned int forks;
static void *tree;

static int compare(const void *a, const void *b)
{
	uintptr_t left = *(const uintptr_t *)a, right = *(const uintptr_t *)b;

	return (left > right) - (left < right);
}

static void take_lock(void)
{
	pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
	pthread_mutex_unlock(&lock);
}

void *sb_registry_find(const void *object)
{
	uint32_t hash = (uint32_t)((uintptr_t)object >> 4) * 0x9e3779b9U;
	struct cached *cached = &cache[hash >> (32 - CACHE_BITS)];
	void **node;

	if (cached->object == object && cached->generation == generation)
		return cached->record;
	take_lock();
	node = tfind(&object, &tree, compare);
	*cached = (struct cached){ object, node ? *node : NULL, generation };
	drop_lock();
	return cached->record;
}

void *sb_registry_add(void *record)
{
	void **node;

	take_lock();
	node = tsearch(record, &tree, compare);
	record = node ? *node : NULL;
	generation++;
	drop_lock();
	return record;
}

void sb_registry_remove(void *record)
{
	take_lock();
	tdelete(record, &tree, compare);
	generation++;
	drop_lock();
}

unsigned int sb_registry_forks(void)
{
	return forks;
}

static void enter_child(void)
{
	forks++;
	drop_lock();
}

__attribute__((constructor)) static void follow_forks(void)
{
	pthread_atfork(take_lock, drop_lock, enter_child);
}
