/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded randomness that is the same on every C library. */
#ifndef MODEL_RANDOM_H
#define MODEL_RANDOM_H

#include "base.h"

static inline u32 random_below(u64 *state, u32 bound)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return ((*state >> 32) * bound) >> 32;
}

static inline bool random_permille(u64 *state, u32 permille)
{
	return random_below(state, 1000) < permille;
}

#endif
