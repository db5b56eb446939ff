// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The event loop. It sleeps whenever it can: spinning would burn guest time. */
#include "run.h"

#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "delay.h"
#include "util.h"

#define POLL_BATCH 64

/* A receive from an SRQ tells which flow it belongs to only by its QP number. */
struct receiver {
	const struct device *device;
	uint32_t qpn;
	struct flow *flow;
};

struct run {
	struct flow *flows;
	struct receiver *receivers; /* sorted */
	uint32_t flow_count;
	uint32_t unfinished;
	struct delay_line pauses; /* flow IDs */
	struct delay_line late_receives; /* work request IDs */
	struct pollfd *fds; /* the signals, then each device's channel */
	nfds_t fd_count;
	uint64_t stop_ns;
	int signal;
};

static int receiver_compare(const void *left, const void *right)
{
	const struct receiver *a = left, *b = right;

	if (a->device != b->device)
		return (uintptr_t)a->device < (uintptr_t)b->device ? -1 : 1;
	return (int)a->qpn - (int)b->qpn;
}

static void index_receivers(struct run *run)
{
	run->receivers = xcalloc(run->flow_count, sizeof(*run->receivers));
	for (uint32_t i = 0; i < run->flow_count; i++) {
		struct flow *flow = &run->flows[i];

		run->receivers[i].device = flow->remote->device;
		run->receivers[i].qpn = flow->remote->qp->qp_num;
		run->receivers[i].flow = flow;
	}
	qsort(run->receivers, run->flow_count, sizeof(*run->receivers),
	      receiver_compare);
}

static struct flow *find_flow(const struct run *run, const struct ibv_wc *wc)
{
	struct flow *poster = &run->flows[wr_id_flow(wc->wr_id)];
	struct receiver key = { .device = poster->remote->device,
				.qpn = wc->qp_num };
	const struct receiver *found;

	if (!options.srq || !(wc->wr_id & WR_ID_RECEIVE))
		return poster;
	found = bsearch(&key, run->receivers, run->flow_count, sizeof(key),
			receiver_compare);
	if (!found)
		errx(EXIT_FAILURE, "%s: receive on unexpected QP %u",
		     key.device->name, key.qpn);
	return found->flow;
}

static void post_receive(struct run *run, uint64_t wr_id)
{
	flow_post_receive(&run->flows[wr_id_flow(wr_id)], wr_id_index(wr_id));
}

static void offer_receive(struct run *run, uint64_t wr_id, uint64_t now_ns)
{
	if (options.recv_delay_ns)
		delay_push(&run->late_receives, wr_id, now_ns);
	else
		post_receive(run, wr_id);
}

static void handle_completion(struct run *run, const struct ibv_wc *wc,
			      uint64_t now_ns)
{
	struct flow *flow = find_flow(run, wc);

	if (flow_is_done(flow))
		return;
	if (wc->wr_id & WR_ID_RECEIVE) {
		flow_receive(flow, wc);
		offer_receive(run, wc->wr_id, now_ns);
	} else {
		flow_complete(flow, wc, now_ns);
	}

	if (flow_is_done(flow))
		run->unfinished--;
	else if (!options.gap_ns)
		flow_post(flow, now_ns);
	else if (flow->completed == flow->posted &&
		 flow->sends_received == flow->sends_posted)
		delay_push(&run->pauses, flow->id, now_ns);
}

static void handle_channel(struct run *run, struct ibv_comp_channel *channel)
{
	struct ibv_wc batch[POLL_BATCH];
	struct ibv_cq *cq = device_next_cq(channel);
	int polled = 0;
	int count;

	/*
	 * Anything beyond one CQ's worth came after arming and has its own
	 * event. Stopping there keeps a fast flow from starving the loop.
	 */
	do {
		uint64_t now_ns;

		count = ibv_poll_cq(cq, POLL_BATCH, batch);
		if (count < 0)
			errx(EXIT_FAILURE, "cannot poll a CQ");
		now_ns = clock_ns();
		for (int i = 0; i < count; i++)
			handle_completion(run, &batch[i], now_ns);
		polled += count;
	} while (count == POLL_BATCH && polled < cq->cqe);
}

static void stop_posting(struct run *run)
{
	run->stop_ns = NEVER;
	for (uint32_t i = 0; i < run->flow_count; i++) {
		struct flow *flow = &run->flows[i];

		if (flow_is_done(flow))
			continue;
		flow_stop(flow);
		run->unfinished -= flow_is_done(flow);
	}
}

static void abandon_flows(struct run *run)
{
	for (uint32_t i = 0; i < run->flow_count; i++)
		if (!flow_is_done(&run->flows[i]))
			flow_abandon(&run->flows[i], clock_ns());
	run->unfinished = 0;
}

int run_await_signal(int signal_fd)
{
	struct signalfd_siginfo info;

	if (read(signal_fd, &info, sizeof(info)) < 0)
		err(EXIT_FAILURE, "cannot read a signal");
	return (int)info.ssi_signo;
}

static void handle_signal(struct run *run)
{
	int signal = run_await_signal(run->fds[0].fd);

	if (signal == SIGUSR1 || signal == SIGUSR2)
		run->unfinished = 0;
	else if (run->signal)
		abandon_flows(run);
	else
		stop_posting(run);
	run->signal = signal;
}

static uint64_t next_timer_ns(const struct run *run)
{
	uint64_t pause_ns = delay_next_due_ns(&run->pauses);
	uint64_t receive_ns = delay_next_due_ns(&run->late_receives);

	return MIN(run->stop_ns, MIN(pause_ns, receive_ns));
}

static void handle_timers(struct run *run)
{
	uint64_t now_ns = clock_ns();
	uint64_t value;

	if (now_ns >= run->stop_ns)
		stop_posting(run);
	while (delay_pop(&run->late_receives, &value, now_ns))
		post_receive(run, value);
	while (delay_pop(&run->pauses, &value, now_ns))
		flow_post(&run->flows[value], now_ns);
}

static void await_events(struct run *run)
{
	uint64_t due_ns = next_timer_ns(run);
	struct timespec timeout = {};

	if (due_ns != NEVER) {
		uint64_t now_ns = clock_ns();

		timeout = timespec_of(due_ns - MIN(due_ns, now_ns));
	}
	if (ppoll(run->fds, run->fd_count, due_ns == NEVER ? NULL : &timeout,
		  NULL) < 0)
		err(EXIT_FAILURE, "cannot wait for completions");
}

static void handle_events(struct run *run)
{
	const struct pollfd *fd = run->fds + 1;

	for (const struct device *device = devices; device;
	     device = device->next, fd++)
		if (fd->revents)
			handle_channel(run, device->channel);
	if (next_timer_ns(run) != NEVER)
		handle_timers(run);
	if (run->fds[0].revents)
		handle_signal(run);
}

static void watch_fd(struct run *run, int fd)
{
	struct pollfd *fds =
		reallocarray(run->fds, run->fd_count + 1, sizeof(*fds));

	run->fds = must_exist(fds, "allocate memory");
	run->fds[run->fd_count++] =
		(struct pollfd){ .fd = fd, .events = POLLIN };
}

static void start_flows(struct run *run)
{
	if (options_need_receives()) {
		uint64_t now_ns = clock_ns();

		for (uint32_t i = 0; i < run->flow_count; i++)
			for (uint32_t slot = 0; slot < options.depth; slot++)
				offer_receive(run, wr_id_make(i, slot), now_ns);
	}
	run->stop_ns =
		options.duration_ns ? clock_ns() + options.duration_ns : NEVER;
	for (uint32_t i = 0; i < run->flow_count; i++)
		flow_post(&run->flows[i], clock_ns());
}

int run_flows(struct flow *flows, uint32_t flow_count, int signal_fd)
{
	struct run run = { .flows = flows,
			   .flow_count = flow_count,
			   .unfinished = flow_count };

	index_receivers(&run);
	delay_init(&run.pauses, options.gap_ns, flow_count);
	delay_init(&run.late_receives, options.recv_delay_ns,
		   (size_t)flow_count * options.depth);
	watch_fd(&run, signal_fd);
	for (const struct device *device = devices; device;
	     device = device->next)
		watch_fd(&run, device->channel->fd);

	start_flows(&run);
	while (run.unfinished) {
		await_events(&run);
		handle_events(&run);
	}

	free(run.fds);
	delay_destroy(&run.late_receives);
	delay_destroy(&run.pauses);
	free(run.receivers);
	return run.signal;
}
