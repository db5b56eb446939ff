/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Switching the Shaper on for a pair, by its C interface. */
#ifndef MIX_SPLIT_H
#define MIX_SPLIT_H

#include <infiniband/seqbalancedv.h>

#include "pair.h"

#define LANES 4
#define THRESHOLD (32 << 10)
#define LARGE (256 << 10)
/* Longer than any path's delay and queue. */
#define SETTLE_US 200000

void split_ask(const struct end *end);
void split_waive_order(const struct end *end);
/* The shim would not let two QPs of a process have one. */
void split_keep_label(const struct pair *pair);
/* Connects the pair, and returns when the sender's lanes carry data. */
void split_connect(struct pair *pair);
/* Creates it too, and fills the sender's memory with ones. */
void split_start(struct pair *pair);
struct seqbalancedv_qp_stats split_stats(const struct pair *pair);

#endif
