/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which ports carry full packets. Probes are small, and pass a link whose MTU
 * would kill a QP. So before a stream takes a port by choice, a probe of its
 * full size tries that port, unless one has passed lately.
 */
#ifndef SB_CORE_TRIALS_H
#define SB_CORE_TRIALS_H

#include "base.h"

/* Twice the candidates of a congestion table. */
#define SB_TRIALS 32
/* In place of an MTU: a router has sent ICMP for a packet from this port. */
#define SB_TRIAL_TOO_BIG 1

/* The path MTU that each port was last tried with. The oldest port goes first. */
struct sb_trials {
	u16 ports[SB_TRIALS];
	u16 mtus[SB_TRIALS];
	u8 next;
};

/* Returns 0 if nothing is known. */
static inline u16 sb_trials_mtu(const struct sb_trials *trials, u16 port)
{
	u32 i;

	for (i = 0; i < SB_TRIALS; i++)
		if (trials->ports[i] == port)
			return trials->mtus[i];
	return 0;
}

static inline void sb_trials_note(struct sb_trials *trials, u16 port, u16 mtu)
{
	u32 i = 0;

	while (i < SB_TRIALS && trials->ports[i] != port)
		i++;
	if (i == SB_TRIALS)
		i = trials->next++ % SB_TRIALS;
	trials->ports[i] = port;
	trials->mtus[i] = mtu;
}

#endif
