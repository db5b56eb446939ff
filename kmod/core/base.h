/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the core takes from its surroundings. The core has no clock, lock
 * or allocation, so the same files compile in the kernel and in user space.
 */
#ifndef SB_CORE_BASE_H
#define SB_CORE_BASE_H

#ifdef __KERNEL__
#include <linux/bitops.h>
#include <linux/compiler.h>
#include <linux/math64.h>
#include <linux/string.h>
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <linux/types.h>

#define u8 __u8
#define u16 __u16
#define u32 __u32
#define u64 __u64
#define s32 __s32
#define __ffs __builtin_ctz
#define READ_ONCE(x) (x)
#define WRITE_ONCE(x, value) ((x) = (value))

static inline u64 div_u64(u64 dividend, u32 divisor)
{
	return dividend / divisor;
}
#endif

#define SB_US 1000U
#define SB_MS 1000000U
/* 4.3 s, which is also a QP's timeout of 20. */
#define SB_LONGEST_NS 0xffffffffU

static inline u64 sb_min(u64 a, u64 b)
{
	return a < b ? a : b;
}

static inline u64 sb_max(u64 a, u64 b)
{
	return a > b ? a : b;
}

static inline u64 sb_clamp(u64 value, u64 low, u64 high)
{
	return sb_min(sb_max(value, low), high);
}

/* How far `a` is above `b`, or 0. */
static inline u64 sb_excess(u64 a, u64 b)
{
	return a > b ? a - b : 0;
}

/* Durations are 32-bit nanoseconds, and stop at two seconds. */
static inline u32 sb_elapsed(u64 now, u64 then)
{
	return sb_min(sb_excess(now, then), 2000ULL * SB_MS);
}

/* value * numerator / denominator, without overflow. */
static inline u64 sb_scale(u32 value, u32 numerator, u32 denominator)
{
	return div_u64((u64)value * numerator, denominator ? denominator : 1);
}

#endif
