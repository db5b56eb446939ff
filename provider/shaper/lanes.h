/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The lanes' QPs, at both ends. Each call needs `setup_lock` alone. */
#ifndef SB_SHAPER_LANES_H
#define SB_SHAPER_LANES_H

#include "shaper.h"

/* Opens the lanes that we want, and those that the peer does. */
void sb_lanes_serve(struct sb_shaper *shaper);
/* The peer's lanes get an error from now on, and no new ones are opened. */
void sb_lanes_refuse(struct sb_shaper *shaper);
/* With the control QP. On return, none touches memory. Chunks never complete. */
void sb_lanes_destroy(struct sb_shaper *shaper);

#endif
