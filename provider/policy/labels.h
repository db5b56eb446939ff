/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Choosing source ports by standard verbs: a flow label stands for a port. */
#ifndef SB_PROVIDER_LABELS_H
#define SB_PROVIDER_LABELS_H

#include "objects/context.h"

/* Labels reach the ports from this one up. */
#define SB_FIRST_LABELLED_PORT 0xc000

/* Some drivers leave the port to their firmware, whose formula we do not know. */
bool sb_label_decides_port(const struct sb_context *context);
uint32_t sb_label_of(uint16_t port);
uint16_t sb_label_port(uint32_t label);

/*
 * A label for a port from @low to @high that this process has not used yet, if
 * there is one. @wish is taken if it fits. Returns 0 if no label reaches them.
 */
uint32_t sb_label_draw(uint32_t wish, uint32_t low, uint32_t high);

/* The label that the kernel gives a connection that has none. */
static inline uint32_t sb_label_of_qps(uint32_t qpn, uint32_t peer_qpn)
{
	uint64_t product = (uint64_t)qpn * peer_qpn;
	uint64_t folded = product ^ product >> 20;

	return (folded ^ folded >> 40) & 0xfffff;
}

#endif
