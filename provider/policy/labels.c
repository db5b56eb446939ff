// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "labels.h"

#include <sodium.h>
#include <stdatomic.h>

#define PORTS (UINT16_MAX + 1 - SB_FIRST_LABELLED_PORT)

static atomic_bool used[PORTS];

/* These call the kernel's rdma_get_udp_sport(). */
bool sb_label_decides_port(const struct sb_context *context)
{
	static const char *const drivers[] = { "rxe", "mlx5", "hns", "irdma" };

	for (size_t i = 0; i < sizeof(drivers) / sizeof(*drivers); i++)
		if (sb_context_driver_is(context, drivers[i]))
			return true;
	return false;
}

/* Label 0 would leave the choice to the driver, but this one folds to 0 too. */
uint32_t sb_label_of(uint16_t port)
{
	return (port - SB_FIRST_LABELLED_PORT) ?: PORTS | 1;
}

uint16_t sb_label_port(uint32_t label)
{
	return ibv_flow_label_to_udp_sport(label);
}

static bool claim(uint32_t port)
{
	return !atomic_exchange(&used[port - SB_FIRST_LABELLED_PORT], true);
}

uint32_t sb_label_draw(uint32_t wish, uint32_t low, uint32_t high)
{
	uint32_t port = sb_label_port(wish), count, start;

	if (high < SB_FIRST_LABELLED_PORT)
		return 0;
	if (wish && port >= low && port <= high && claim(port))
		return wish;

	if (low < SB_FIRST_LABELLED_PORT)
		low = SB_FIRST_LABELLED_PORT;
	count = high - low + 1;
	start = randombytes_uniform(count);
	for (uint32_t i = 0; i < count; i++)
		if (claim(low + (start + i) % count))
			return sb_label_of(low + (start + i) % count);

	/* Every port has had its turn, so another round begins. */
	for (port = low; port <= high; port++)
		used[port - SB_FIRST_LABELLED_PORT] = port == low + start;
	return sb_label_of(low + start);
}
