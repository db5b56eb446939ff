/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* QPs that take after the application's. Each call needs `setup_lock` alone. */
#ifndef SB_SHAPER_HIDDEN_H
#define SB_SHAPER_HIDDEN_H

#include "shaper.h"

/* 4.3 s, in place of an endless one. */
#define SB_LONG_TIMEOUT 20

/* How a hidden QP's connection differs from the application's. */
struct sb_route {
	uint32_t peer_qpn;
	uint32_t label;
	uint32_t send_psn, receive_psn;
	uint8_t timeout, retries;
};

/* Returns it in INIT, or NULL with errno set. */
struct ibv_qp *sb_hidden_create(struct sb_shaper *shaper, uint32_t sends,
				uint32_t receives, unsigned int access);
/* Returns true if the module is going to move @qp. */
bool sb_hidden_tell_module(struct sb_shaper *shaper, struct ibv_qp *qp,
			   uint32_t peer_qpn);
/* Returns 0 or an errno. */
int sb_hidden_connect(struct sb_shaper *shaper, struct ibv_qp *qp,
		      const struct sb_route *route);
/* These two take NULL too. */
void sb_hidden_deny_access(struct sb_shaper *shaper, struct ibv_qp *qp);
void sb_hidden_destroy(struct ibv_qp *qp);

uint32_t sb_hidden_draw_psn(void);

#endif
