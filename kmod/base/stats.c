// SPDX-License-Identifier: GPL-2.0
/* Counters since loading, as files in /sys/module/seqbalance/counters. */
#include <linux/module.h>
#include <linux/sysfs.h>

#include "base/compat.h"
#include "base/stats.h"

DEFINE_PER_CPU(struct sb_stats, sb_stats);

#define SB_COUNTER_NAME(name) #name,

const char *const sb_counter_names[] = { SB_COUNTERS(SB_COUNTER_NAME) };
static struct module_attribute files[SB_COUNTER_COUNT];
static struct attribute *file_list[SB_COUNTER_COUNT + 1];

static const struct attribute_group group = {
	.name = "counters",
	.attrs = file_list,
};

u64 sb_stats_sum(const struct sb_stats __percpu *stats, size_t index)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(((const u64 *)per_cpu_ptr(stats, cpu))[index]);
	return sum;
}

static ssize_t counter_show(sb_module_attribute *file,
			    struct module_kobject *module, char *text)
{
	return sysfs_emit(text, "%llu\n",
			  sb_stats_sum(&sb_stats, file - files));
}

int sb_stats_init(void)
{
	size_t i;

	for (i = 0; i < SB_COUNTER_COUNT; i++) {
		sysfs_attr_init(&files[i].attr);
		files[i].attr.name = sb_counter_names[i];
		files[i].attr.mode = 0444;
		files[i].show = counter_show;
		file_list[i] = &files[i].attr;
	}
	return sysfs_create_group(&THIS_MODULE->mkobj.kobj, &group);
}

void sb_stats_exit(void)
{
	sysfs_remove_group(&THIS_MODULE->mkobj.kobj, &group);
}
