/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_TX_PROBE_H
#define SB_TX_PROBE_H

#include "tables/path.h"
#include "tables/qp.h"

/* Needs RCU, and no spinlock. */
void sb_probe_send(struct sb_qp *qp, const struct sb_step *step);
void sb_probe_send_loose(struct sb_peer *peer, struct sb_path_key key,
			 u16 echo_port, u32 asker);
void sb_probe_recheck(void);

#endif
