/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_RX_PAIRING_WORKER_H
#define SB_RX_PAIRING_WORKER_H

/* sb_pairing_exit() undoes this. */
int sb_pairing_worker_init(void);

#endif
