/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* From the application's contexts, PDs, CQs and QPs to our records of them. */
#ifndef SB_PROVIDER_REGISTRY_H
#define SB_PROVIDER_REGISTRY_H

#include <stdbool.h>

/*
 * A record begins with a pointer to its object. As with verbs, whoever uses an
 * object must not destroy it meanwhile, so a record needs no reference count.
 */
void *sb_registry_find(const void *object);
/* Returns the object's record, which another thread may have added, or NULL. */
void *sb_registry_add(void *record);
void sb_registry_remove(void *record);

/* Counts the forks that have led to this process. */
unsigned int sb_registry_forks(void);

#endif
