// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "report.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/say.h"
#include "policy/policy.h"

/* A peer that has not answered this long after our first request is not just slow. */
#define SILENCE SECOND
/* IPv6, UDP, BTH, RETH and ICRC. */
#define HEADER_BYTES 80

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, sb_shaper) shapers;
/* Of the QPs that have been concluded. */
static _Atomic uint64_t bytes[SB_FATES];
static atomic_bool device_opened, any_shaper;

static const char *const whole_bytes[SB_FATES] = {
	[SB_FATE_SHORT] = "requests shorter than --split-min-bytes",
	[SB_FATE_OTHER] = "SENDs or atomics, which are never split",
	[SB_FATE_NO_LANES] = "requests on a QP that had no lanes at the time",
	[SB_FATE_NO_GAIN] =
		"requests that would have been no faster on lanes, or were timed to find out",
	[SB_FATE_IMMEDIATE] =
		"WRITEs with immediate whose length the peer could not take",
	[SB_FATE_UNSIGNALLED] =
		"requests behind an unsignalled one, with no room in the CQ to spare",
	[SB_FATE_NOT_POLLED] =
		"requests behind a completion that was not polled in time",
	[SB_FATE_LOST] = "requests that were sent again when a lane had failed",
};

static void say_why(const struct sb_shaper *shaper)
{
	if (*shaper->why.text)
		sb_say_unsplit("%s", shaper->why.text);
}

void sb_report_give_up(struct sb_shaper *shaper, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	if (!shaper->given_up)
		vsnprintf(shaper->why.text, sizeof(shaper->why.text), format,
			  values);
	va_end(values);
	shaper->given_up = true;
}

/* A QP that has no large requests needs no lanes, and so gets no line. */
void sb_report_unsplit(struct sb_shaper *shaper)
{
	shaper->stats.unsplit_writes++;
	if (shaper->given_up || sb_now() > shaper->turn.first_miss + SILENCE)
		say_why(shaper);
}

/*
 * One ICMP error makes the kernel cache its MTU for the peer's address, whatever
 * the port and whichever socket has it. So no probe could find such a path safely.
 */
void sb_report_small_mtu(const struct sb_shaper *shaper, unsigned int mtu)
{
	unsigned int payload = sb_shaper_mtu(shaper);
	char name[INET6_ADDRSTRLEN];
	struct in6_addr peer;
	bool v4;

	if (!mtu || mtu >= payload + HEADER_BYTES)
		return;
	memcpy(&peer, &shaper->attr.ah_attr.grh.dgid, sizeof(peer));
	v4 = IN6_IS_ADDR_V4MAPPED(&peer);
	inet_ntop(v4 ? AF_INET : AF_INET6, &peer.s6_addr32[v4 ? 3 : 0], name,
		  sizeof(name));
	sb_say_once("QP %u has failed: a path to %s has an MTU of %u",
		    shaper->qp_num, name, mtu);
	sb_say_once("raise it, or connect with a path MTU below %u", payload);
	sb_say_once("'ip %sroute flush cache table all' forgets it",
		    v4 ? "" : "-6 ");
}

void sb_shaper_stats(struct sb_shaper *shaper,
		     struct seqbalancedv_qp_stats *stats)
{
	const size_t start = offsetof(struct seqbalancedv_qp_stats, lane_count);

	if (sb_context_inherited(shaper->context))
		return;
	pthread_mutex_lock(&shaper->lock);
	memcpy((char *)stats + start, (char *)&shaper->stats + start,
	       sizeof(*stats) - start);
	pthread_mutex_unlock(&shaper->lock);
	stats->comp_mask |= SEQBALANCEDV_STATS_LANES;
}

static void conclude(const struct sb_shaper *shaper)
{
	const struct seqbalancedv_qp_stats *stats = &shaper->stats;

	for (int fate = 0; fate < SB_FATES; fate++)
		bytes[fate] += shaper->bytes[fate];
	if (stats->unsplit_writes)
		say_why(shaper);
	if (!sb_policy_reports() ||
	    !(stats->split_writes + stats->unsplit_writes))
		return;
	sb_say("QP %u: %" PRIu64 " large requests split, %" PRIu64 " unsplit",
	       shaper->qp_num, stats->split_writes, stats->unsplit_writes);
	for (uint32_t i = 0; i < stats->lane_count; i++) {
		const struct seqbalancedv_lane_stats *lane = &stats->lanes[i];

		sb_say("QP %u: lane %u sport %u bytes %" PRIu64
		       " rate_kbit %u new_labels %u",
		       shaper->qp_num, lane->qp_num, lane->sport, lane->bytes,
		       lane->rate_kbit, lane->new_labels);
	}
}

static void sum_up(void)
{
	uint64_t total = 0;

	if (!any_shaper) {
		sb_say("split 0 bytes, as no QP was given lanes");
		return;
	}
	for (int fate = 0; fate < SB_FATES; fate++)
		total += bytes[fate];
	sb_say("split %" PRIu64 " of %" PRIu64 " bytes",
	       (uint64_t)bytes[SB_FATE_SPLIT], total);
	for (int fate = SB_FATE_SPLIT + 1; fate < SB_FATES; fate++)
		if (bytes[fate])
			sb_say("%" PRIu64 " bytes went whole: %s",
			       (uint64_t)bytes[fate], whole_bytes[fate]);
}

void sb_report_device_opened(void)
{
	device_opened = true;
}

void sb_report_add(struct sb_shaper *shaper)
{
	any_shaper = true;
	pthread_mutex_lock(&list_lock);
	LIST_INSERT_HEAD(&shapers, shaper, link);
	pthread_mutex_unlock(&list_lock);
}

void sb_report_remove(struct sb_shaper *shaper)
{
	pthread_mutex_lock(&list_lock);
	LIST_REMOVE(shaper, link);
	pthread_mutex_unlock(&list_lock);
	conclude(shaper);
}

/* A signal handler may call exit() while its thread holds the lock. */
static bool lock_if_possible(pthread_mutex_t *lock)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec++;
	return !pthread_mutex_timedlock(lock, &deadline);
}

__attribute__((destructor)) static void conclude_all(void)
{
	struct sb_shaper *shaper;

	if (!lock_if_possible(&list_lock))
		return;
	LIST_FOREACH(shaper, &shapers, link) {
		if (!lock_if_possible(&shaper->lock))
			break;
		conclude(shaper);
		pthread_mutex_unlock(&shaper->lock);
	}
	pthread_mutex_unlock(&list_lock);
	if (device_opened && sb_policy_reports())
		sum_up();
}

static void enter_child(void)
{
	for (int fate = 0; fate < SB_FATES; fate++)
		bytes[fate] = 0;
	device_opened = false;
	any_shaper = false;
	pthread_mutex_init(&list_lock, NULL);
	LIST_INIT(&shapers);
}

__attribute__((constructor)) static void follow_forks(void)
{
	pthread_atfork(NULL, NULL, enter_child);
}
