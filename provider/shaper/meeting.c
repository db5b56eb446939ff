// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "meeting.h"

#include <netinet/in.h>

#include "control.h"
#include "datagram.h"
#include "report.h"

#define FIRST_INTERVAL (10 * MILLISECOND)
#define LONGEST_INTERVAL (2 * SECOND)
/* A peer that connects later still hears us, but we keep no descriptor for it. */
#define DURATION (30 * SECOND)
#define MEAN_PAUSE_MS 10000
#define RESUMED_DURATION SECOND
#define RELAY_POLLS 4
/* A flood must not keep the engine from other work. */
#define MAX_DATAGRAMS_AT_ONCE 8

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static struct sb_key key;
static struct cause key_trouble;

static void read_key(void)
{
	char path[PATH_MAX];
	bool is_default;

	if (sodium_init() < 0)
		refuse(&key_trouble, "libsodium does not start");
	else if (sb_key_path(path, &is_default, &key_trouble))
		sb_key_read(path, &key, &key_trouble);
}

/* What is lost is repeated. */
static void speak(struct sb_shaper *shaper, const struct sb_message *heard)
{
	struct sb_message message =
		sb_exchange_write(&shaper->meeting.exchange, heard);

	sb_datagram_send(shaper, &message, sizeof(message));
}

static void explain(struct sb_shaper *shaper, const char *why)
{
	pthread_mutex_lock(&shaper->lock);
	if (!shaper->given_up)
		refuse(&shaper->why, "%s", why);
	pthread_mutex_unlock(&shaper->lock);
}

/* Nothing tells us when a relayed datagram has come. */
static void await(struct sb_shaper *shaper)
{
	const struct sb_meeting *meeting = &shaper->meeting;
	uint64_t due = MIN(meeting->repeat_at, meeting->deadline);

	if (meeting->socket < 0)
		due = MIN(due, sb_now() + meeting->interval / RELAY_POLLS);
	sb_engine_schedule(&shaper->setup, due);
}

static bool listen_for(struct sb_shaper *shaper, uint64_t duration,
		       struct cause *cause)
{
	struct sb_meeting *meeting = &shaper->meeting;

	if (!sb_datagram_open(shaper, cause))
		return false;
	meeting->repeat_at = sb_now() + meeting->interval;
	meeting->deadline = sb_now() + duration;
	speak(shaper, NULL);
	await(shaper);
	return true;
}

bool sb_meeting_begin(struct sb_shaper *shaper,
		      const struct ibv_gid_entry *source, struct cause *cause)
{
	struct sb_end own = { .qpn = htonl(shaper->qp_num) };
	struct sb_end peer = { .qpn = htonl(shaper->attr.dest_qp_num) };
	struct sb_meeting *meeting = &shaper->meeting;
	struct sb_message *message = &meeting->exchange.own;

	pthread_once(&key_once, read_key);
	if (*key_trouble.text)
		return refuse(cause, "%s", key_trouble.text);
	memcpy(own.gid, &source->gid, sizeof(own.gid));
	memcpy(peer.gid, &shaper->attr.ah_attr.grh.dgid, sizeof(peer.gid));

	sb_exchange_begin(&meeting->exchange, &key, &own, &peer);
	message->lane_count = shaper->policy.split;
	message->rights = shaper->rights;
	meeting->ifindex = source->ndev_ifindex;
	meeting->interval = FIRST_INTERVAL;
	explain(shaper,
		"the peer does not answer yet; it may be slow to, or need --split too, or UDP ports 27910-28165 open");
	return listen_for(shaper, DURATION, cause);
}

void sb_meeting_end(struct sb_shaper *shaper)
{
	shaper->meeting.resume_at = 0;
	sb_datagram_close(shaper);
}

static void give_up(struct sb_shaper *shaper, const char *why, int error)
{
	pthread_mutex_lock(&shaper->lock);
	sb_report_give_up(shaper, "%s%s%s", why, error ? ": " : "",
			  error ? strerror(error) : "");
	pthread_mutex_unlock(&shaper->lock);
}

static void decline(struct sb_shaper *shaper, const char *why, int error)
{
	give_up(shaper, why, error);
	sb_control_destroy(shaper);
	shaper->meeting.exchange.own.stage = SB_STAGE_DECLINED;
}

static void agree_on_count(struct sb_shaper *shaper, unsigned int count)
{
	pthread_mutex_lock(&shaper->lock);
	shaper->policy.split = MIN(shaper->policy.split, count);
	pthread_mutex_unlock(&shaper->lock);
}

static void finish(struct sb_shaper *shaper)
{
	explain(shaper, "");
	pthread_mutex_lock(&shaper->lock);
	shaper->control.ready = true;
	pthread_mutex_unlock(&shaper->lock);
}

/* Goes one stage further than the peer has shown itself to be. */
static void follow(struct sb_shaper *shaper, const struct sb_message *peer)
{
	struct sb_message *own = &shaper->meeting.exchange.own;
	int error = 0;

	if (peer->stage == SB_STAGE_DECLINED) {
		if (own->stage < SB_STAGE_DONE)
			decline(shaper, "the peer cannot set up lanes", 0);
		return;
	}
	if (own->stage == SB_STAGE_HELLO) {
		explain(shaper, "the lanes were still being set up");
		if (!peer->rights)
			give_up(shaper, "the peer's QP allows no remote access",
				0);
		agree_on_count(shaper, peer->lane_count);
		error = sb_control_create(shaper, &own->offer);
		own->stage++;
	}
	if (!error && own->stage == SB_STAGE_OFFER &&
	    peer->stage >= SB_STAGE_OFFER) {
		error = sb_control_connect(shaper, &own->offer, peer);
		own->stage++;
	}
	if (error) {
		decline(shaper, "cannot set up lanes", error);
	} else if (own->stage == SB_STAGE_READY &&
		   peer->stage >= SB_STAGE_READY) {
		finish(shaper);
		own->stage++;
	}
}

static void hear(struct sb_shaper *shaper, const void *bytes, size_t len)
{
	struct sb_meeting *meeting = &shaper->meeting;
	const struct sb_message *own = &meeting->exchange.own;
	uint8_t stage_before = own->stage;
	enum sb_verdict verdict;
	struct sb_message peer;

	verdict = sb_exchange_read(&meeting->exchange, bytes, len, &peer);
	pthread_mutex_lock(&shaper->lock);
	shaper->peer_heard |= verdict >= SB_VERDICT_UNPROVEN;
	pthread_mutex_unlock(&shaper->lock);

	switch (verdict) {
	case SB_VERDICT_IGNORE:
		break;
	case SB_VERDICT_WRONG_KEY:
		/* Anybody can send this, so it ends nothing. */
		explain(shaper, "the peer has another key");
		break;
	case SB_VERDICT_UNPROVEN:
		speak(shaper, &peer);
		break;
	case SB_VERDICT_FRESH:
		meeting->deadline = sb_now() + DURATION;
		follow(shaper, &peer);
		if (own->stage != stage_before)
			meeting->interval = FIRST_INTERVAL;
		if (own->stage != stage_before || own->stage > peer.stage)
			speak(shaper, NULL);
		if (peer.stage >= SB_STAGE_DONE)
			sb_meeting_end(shaper);
	}
}

static void pause_meeting(struct sb_shaper *shaper)
{
	/* At random, or two ends that both pause might never listen together. */
	uint64_t pause_ms =
		MEAN_PAUSE_MS / 2 + randombytes_uniform(MEAN_PAUSE_MS);

	sb_meeting_end(shaper);
	shaper->meeting.resume_at = sb_now() + pause_ms * MILLISECOND;
	sb_engine_schedule(&shaper->setup, shaper->meeting.resume_at);
}

static void resume_if_due(struct sb_shaper *shaper)
{
	struct sb_meeting *meeting = &shaper->meeting;
	struct cause unused;

	if (sb_now() < meeting->resume_at)
		return sb_engine_schedule(&shaper->setup, meeting->resume_at);
	meeting->resume_at = 0;
	if (!listen_for(shaper, RESUMED_DURATION, &unused))
		pause_meeting(shaper);
}

void sb_meeting_continue(struct sb_shaper *shaper)
{
	struct sb_meeting *meeting = &shaper->meeting;
	char bytes[sizeof(struct sb_message) + 1];
	uint64_t now;
	ssize_t len;

	if (meeting->resume_at)
		resume_if_due(shaper);
	for (int i = 0; meeting->open && i < MAX_DATAGRAMS_AT_ONCE; i++) {
		len = sb_datagram_receive(shaper, bytes, sizeof(bytes));
		if (len < 0)
			break;
		hear(shaper, bytes, len);
	}
	if (!meeting->open)
		return;

	now = sb_now();
	if (now >= meeting->deadline && !meeting->exchange.proven)
		return pause_meeting(shaper);
	if (now >= meeting->deadline) {
		/* The peer may be using our control QP, so it stays. */
		pthread_mutex_lock(&shaper->lock);
		shaper->given_up |=
			meeting->exchange.own.stage != SB_STAGE_DONE;
		pthread_mutex_unlock(&shaper->lock);
		sb_meeting_end(shaper);
		return;
	}
	if (now >= meeting->repeat_at) {
		speak(shaper, NULL);
		meeting->interval =
			MIN(2 * meeting->interval, LONGEST_INTERVAL);
		meeting->repeat_at = now + meeting->interval;
	}
	await(shaper);
}
