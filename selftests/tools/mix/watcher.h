/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A thread at the peer: once any byte of a request shows, all earlier ones are done. */
#ifndef MIX_WATCHER_H
#define MIX_WATCHER_H

#include <pthread.h>
#include <stdatomic.h>

#include "plan.h"

struct watcher {
	const struct plan *plan;
	const struct end *end;
	pthread_t thread;
	atomic_bool stop;
	/* Steps whose data has been found whole. */
	unsigned int verified;
	struct ibv_wc receives[STEPS];
	unsigned int receive_count;
};

void watcher_start(struct watcher *watcher, const struct plan *plan,
		   const struct end *end);
void watcher_stop(struct watcher *watcher);

#endif
