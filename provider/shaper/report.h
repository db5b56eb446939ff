/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Telling the user what the Shaper has done, or why it has not. */
#ifndef SB_SHAPER_REPORT_H
#define SB_SHAPER_REPORT_H

#include "shaper.h"

/* These two need the lock. */
void sb_report_give_up(struct sb_shaper *shaper, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void sb_report_unsplit(struct sb_shaper *shaper);

void sb_shaper_stats(struct sb_shaper *shaper,
		     struct seqbalancedv_qp_stats *stats);

/* Only a process that has opened a device reports at its end. */
void sb_report_device_opened(void);
/* The last word on a QP comes when it is removed, or when the process exits. */
void sb_report_add(struct sb_shaper *shaper);
void sb_report_remove(struct sb_shaper *shaper);

/* The QP has failed. Names @mtu, the host's, if that explains it. Needs `setup_lock`. */
void sb_report_small_mtu(const struct sb_shaper *shaper, unsigned int mtu);

#endif
