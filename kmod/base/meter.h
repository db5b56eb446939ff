/* SPDX-License-Identifier: GPL-2.0 */
/* A QP's rate, for people to see. */
#ifndef SB_METER_H
#define SB_METER_H

#include <linux/jiffies.h>
#include <linux/math64.h>
#include <linux/minmax.h>

#define SB_METER_INTERVAL (HZ / 4)

/**
 * struct sb_meter - bytes over time
 * @bytes: counted since @since
 * @since: the low bits of jiffies
 * @kbit_s: the rate up to @since
 */
struct sb_meter {
	u64 bytes;
	u32 since;
	u32 kbit_s;
};

static inline void sb_meter_update(struct sb_meter *meter)
{
	u32 now = jiffies;
	u32 elapsed = now - meter->since;

	if (elapsed < SB_METER_INTERVAL)
		return;
	meter->kbit_s =
		min_t(u64, div64_u64(meter->bytes * HZ, 125ULL * elapsed),
		      U32_MAX);
	meter->bytes = 0;
	meter->since = now;
}

#endif
