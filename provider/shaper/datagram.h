/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How the two ends of a meeting reach each other: a socket, or the module's relay. */
#ifndef SB_SHAPER_DATAGRAM_H
#define SB_SHAPER_DATAGRAM_H

#include "shaper.h"

/* shaper->setup runs when a datagram comes, unless they are relayed. */
bool sb_datagram_open(struct sb_shaper *shaper, struct cause *cause);
void sb_datagram_close(struct sb_shaper *shaper);
void sb_datagram_send(struct sb_shaper *shaper, void *bytes, size_t len);
/* Returns the length, or less than 0 if there is none. */
ssize_t sb_datagram_receive(struct sb_shaper *shaper, void *bytes, size_t size);
/* Returns 0 if it is unknown. */
unsigned int sb_datagram_path_mtu(const struct sb_meeting *meeting);

#endif
