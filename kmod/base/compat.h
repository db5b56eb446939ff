/* SPDX-License-Identifier: GPL-2.0 */
/* The only file that knows about kernel versions. */
#ifndef SB_COMPAT_H
#define SB_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
#include <asm/unaligned.h>
#else
#include <linux/unaligned.h>
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
#define sb_genl_op struct genl_ops
#else
#define sb_genl_op struct genl_split_ops
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
#define hrtimer_setup sb_hrtimer_setup
static inline void
sb_hrtimer_setup(struct hrtimer *timer,
		 enum hrtimer_restart (*function)(struct hrtimer *),
		 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 14, 0)
#define sb_module_attribute struct module_attribute
#else
#define sb_module_attribute const struct module_attribute
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 18, 0)
#define SB_WQ_PERCPU 0
#else
#define SB_WQ_PERCPU WQ_PERCPU
#endif

#endif
