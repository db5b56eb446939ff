/* SPDX-License-Identifier: GPL-2.0 */
/* What the model's files share: a requester, a responder and the fabric. */
#ifndef MODEL_STATE_H
#define MODEL_STATE_H

#include "model_random.h"
#include "model_rxe.h"
#include "model_world.h"

#define PATHS 4
#define HOME_PORT 50000
#define MAX_RESETS 2

/* Chances, in parts per thousand, that differ from schedule to schedule. */
struct hazards {
	u32 loss;
	u32 duplicate;
	u32 not_ready;
	u32 cnp;
	u32 ordered_move;
	u32 mode_change;
	u32 pin_change;
	u32 reset;
	u32 death;
	u32 slowness;
	u32 no_echo;
	u32 stall;
	u32 unasked_ack;
};

/* One end: its module's state, and the paths that lead away from it. */
struct host {
	struct sb_config config;
	struct sb_paths paths;
	struct link held;
	struct link links[PATHS];
	/* A path that is too narrow for trials, or PATHS. */
	u32 narrow;
	bool sends_icmp;
	u32 sent_serial;
	u32 arrived_serial;
	/* Packets up to this one may be overtaken. */
	u32 forfeited_serial;
};

struct world {
	u64 seed;
	u64 now;
	const char *broken;
	struct coverage *coverage;
	struct hazards hazards;
	u32 service_ns;
	u32 resets_left;

	struct rxe rxe;
	u32 rxe_max_held;
	u64 rxe_idle_at;
	u64 paired_at;
	/* When the newest request whose order counts leaves the fabric. */
	u64 drained_at;
	/* The requester's last progress and timeout, and its newest check to pass. */
	u64 heard_at;
	u64 timed_out_at;
	u64 echoed_at;
	/* Responses up to this one were sent before a forced move. */
	u32 abandoned_serial;
	/* They may reach rxe. */
	bool excused;
	bool was_waiting;
	bool stale_timeout;
	/* Otherwise READ data passes for ACKs, as it does during pairing. */
	bool gaps_show;
	bool tail_asks;
	bool told_to_let_go;
	/* There has been a loss, an RNR NAK, a timeout, a restart or a RESET. */
	bool troubled;
	/* The offset after the newest request on the wire. */
	u32 sent_end;
	/* The packet that opened the last retransmission. */
	struct packet copy;
	bool has_copy;

	struct host requester;
	struct host responder;
	struct sb_requests requests;
	struct sb_responses responses;
};

extern struct world world;

static inline void require(bool promise, const char *otherwise)
{
	if (!promise && !world.broken)
		world.broken = otherwise;
}

static inline bool happens(u32 permille)
{
	return permille && random_permille(&world.seed, permille);
}

/* model_host.c */
struct sb_step host_begin(struct host *host);
void host_transmit(struct host *host, u16 port, const struct packet *packet);
void host_send(struct host *host, u16 port, struct packet *packet);
void host_check_arrival(struct host *sender, const struct packet *packet);
void host_check_deadline(u64 deadline);
void host_act(struct host *host, struct sb_step *step);
void host_echo(struct host *host, struct packet packet);
struct sb_echo host_take_echo(struct host *host, const struct packet *packet);

/* model_requester.c */
void requester_tick(void);
void requester_end(struct sb_step *step);
void requester_excuse_stragglers(void);
void requester_send(void);
void requester_receive(struct packet packet);

/* model_responder.c */
void responder_end(struct sb_step *step);
void responder_receive(struct packet packet);

#endif
