// SPDX-License-Identifier: GPL-2.0
/* The ports that lead to a peer: drawing them, and which carry full packets. */
#include "step.h"

void sb_paths_init(struct sb_paths *paths, u32 seed)
{
	*paths = (struct sb_paths){ .seed = ~seed, .random = seed };
}

/* The nth number of a sequence, below `bound`. Any seed is as good as another. */
static u32 nth(u32 seed, u32 n, u32 bound)
{
	u32 value = seed + n * 0x9e3779b9U;

	value = (value ^ (value >> 16)) * 0x85ebca6bU;
	value = (value ^ (value >> 13)) * 0xc2b2ae35U;
	return ((u64)(value ^ (value >> 16)) * bound) >> 32;
}

u32 sb_paths_random(struct sb_paths *paths, u32 bound)
{
	u32 n = READ_ONCE(paths->random) + 1;

	WRITE_ONCE(paths->random, n);
	return nth(0, n, bound);
}

bool sb_paths_in_range(const struct sb_step *step, u16 port)
{
	return port >= step->config->port_min && port <= step->config->port_max;
}

/*
 * One of the first `among` ports of the pair's own sequence, so that the same
 * few come up again and need no new trial. It is `other_than` only if the
 * range holds no other.
 */
u16 sb_paths_candidate(struct sb_step *step, u32 among, u16 other_than)
{
	const struct sb_config *config = step->config;
	u32 count = config->port_max - config->port_min + 1;
	u32 offset = nth(step->paths->seed, sb_paths_random(step->paths, among),
			 count);

	if (config->port_min + offset == other_than)
		offset = (offset + 1) % count;
	return config->port_min + offset;
}

u16 sb_paths_random_port(struct sb_step *step, u16 other_than)
{
	return sb_paths_candidate(step, ~0U, other_than);
}

/* What the port's last trial has shown, or 0. */
u16 sb_paths_mtu(const struct sb_paths *paths, u16 port)
{
	u32 i;

	for (i = 0; i < SB_TRIALS; i++) {
		u32 trial = READ_ONCE(paths->trials[i]);

		if (trial >> 16 == port)
			return trial & 0xffff;
	}
	return 0;
}

/* The oldest port makes room. */
void sb_paths_note_mtu(struct sb_paths *paths, u16 port, u16 mtu)
{
	u32 i = 0;

	while (i < SB_TRIALS && READ_ONCE(paths->trials[i]) >> 16 != port)
		i++;
	if (i == SB_TRIALS) {
		i = READ_ONCE(paths->next_trial) % SB_TRIALS;
		WRITE_ONCE(paths->next_trial, i + 1);
	}
	WRITE_ONCE(paths->trials[i], (u32)port << 16 | mtu);
}

/* A path has died, and any port that has passed may lead that way. */
void sb_paths_forget_trials(struct sb_paths *paths)
{
	u32 i;

	for (i = 0; i < SB_TRIALS; i++)
		if ((READ_ONCE(paths->trials[i]) & 0xffff) != SB_TRIAL_TOO_BIG)
			WRITE_ONCE(paths->trials[i], 0);
}

void sb_paths_echo(struct sb_paths *paths, const struct sb_echo *echo, u64 now)
{
	WRITE_ONCE(paths->echoed_at, now);
	WRITE_ONCE(paths->unanswered, 0);
	if (echo->mtu)
		sb_paths_note_mtu(paths, echo->port, echo->mtu);
}
