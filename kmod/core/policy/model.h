/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The model that the policy works from, and its constants.
 *
 * A path is a pipe with one queue. Two times describe it: its least round trip,
 * and the time that its slowest link takes for a packet. A stream measures both
 * as it comes to a port, with a train of packets sent back to back. From then on
 * it times one packet a round. If n were under way, Little's law says that
 *
 *	pipe = n * min_rtt / rtt
 *
 * of them were moving. The rest stood in a queue, which is this host's own as
 * far as its transmit queue explains it, and else the fabric's. A round is
 * congested if it met an ECN mark, a loss, or a queue in the fabric.
 *
 * The window takes out of the network only what stands in that queue:
 *
 *	window = pipe + pipe / SB_HEADROOM + a few packets
 *
 * So, as in FAST TCP, streams that share a link get equal shares and keep it
 * full. One that came to a standing queue counts that into its pipe, so a mark
 * also takes the headroom off the window, round after round, until it is gone.
 *
 * That works if all of them back off. Stock rxe and TCP do not, and their queue
 * is longer than such streams would make it. A stream that keeps meeting one
 * competes: it opens its window to rxe's own, and backs off ever less often.
 *
 * A congested stream is content if it gets most of what the best train to its
 * peer has shown, since the queue is then its own. Otherwise it races: it probes
 * its own port and a few others, and moves to the first that echoes, if that is
 * clearly ahead. A move empties the pipe once, so the stream pays for an attempt
 * with many times that in packets delivered. Attempts that do not end the
 * congestion make it wait ever longer.
 *
 * Every constant is a number of rounds, of packets, or a share.
 */
#ifndef SB_CORE_MODEL_H
#define SB_CORE_MODEL_H

#include "../step.h"
#include "../wire/rc.h"

/* A token bucket passes two packets at once, and must not spoil a train. */
#define SB_TRAIN 6
/* A train, the packet that it is timed from, and one to ask with. */
#define SB_INITIAL_WINDOW (SB_TRAIN + 2)
/* rxe hands over this many at once. A window would only add a round trip. */
#define SB_SHORT_MESSAGE 64
/* A stream that has been idle for so many round trips starts afresh. */
#define SB_PAUSE_RTTS 4
/* A difference of less than one part in this is noise. */
#define SB_NOISE 8
/* Delay with no mark may be jitter. The window believes it after about so many rounds. */
#define SB_STANDING_ROUNDS 4

/* An ACK frees a quarter of the window, and the pipe must stay full until then. */
#define SB_HEADROOM 4
/* Packets that a stream keeps in the queue: enough for others to see. */
#define SB_QUEUED 3
/* Class latency keeps more, so that others give way first. */
#define SB_URGENT_QUEUED 10
/* Behind this many packets, or after a mark, a stream keeps only one there. */
#define SB_CROWD 8
/*
 * Stock rxe keeps 64 packets in a queue at least. Less a pipe, and by a train
 * that it has slowed to half, that reads as this many.
 */
#define SB_RIVAL 16
/* Streams that back off have done so after this many rounds. */
#define SB_RIVAL_ROUNDS 8
/* The first try at backing off again, which costs those rounds, comes after this. */
#define SB_RETRY_ROUNDS 32
/* With so many packets in its pipe, rxe's own window suits a stream well enough. */
#define SB_LONG_PIPE (SB_RXE_WINDOW / 4)
/* So it does any stream on a path that holds about half of it. */
#define SB_LONG_PATH 60

/* Between the half that a collision leaves and the whole, with a train's error. */
#define SB_CONTENT_PERCENT 62
/* Trains after a move, to one peer, until one of them has probably had a path to itself. */
#define SB_TRAINS_TO_TRUST 3
/* With four spines, this many ports reach a given one three times in four. */
#define SB_ENTRANTS 5
/* They come from so few, at first, that most have had their trial. */
#define SB_CANDIDATES 16
/* Moves may cost a stream one part in this of its packets. */
#define SB_BUDGET 8
/* Congested rounds before an attempt: at random up to this, so one of two stays. */
#define SB_PATIENCE 2
/* A stream that was there first adds up to this, so the newcomer leaves. */
#define SB_TENURE 16
/* With eagerness low it is from this to twice as many. A loss counts as much. */
#define SB_LOW_PATIENCE 64
/* A free path takes a few attempts to find, so not each one doubles the wait. */
#define SB_ATTEMPTS_PER_DOUBLING 3
#define SB_MAX_ATTEMPTS (5 * SB_ATTEMPTS_PER_DOUBLING)
/* Calm rounds in a row that take half of the attempts back. */
#define SB_CALM_ROUNDS 8
/* Rounds that an echo may take, as its path may be longer than the stream's. */
#define SB_ECHO_ROUNDS 4
/* A message waits for a race only if it is this many pipes long, and a train. */
#define SB_PIPES_PER_RACE 3
/* Such races stop when so many in a row, to one peer, have changed nothing. */
#define SB_IDLE_RACES 8

/**
 * struct sb_round - what one round trip has shown
 * @in_flight: packets that the stream had under way
 * @pipe: how many of them were not standing in queues
 * @capacity: packets that its path holds when empty, or 0 if that is unknown
 * @length: the round trip in packet times, or a long one if that is unknown
 * @backlog: how much of it was the fabric's, above the shortest ever
 * @delivered: packets answered since the last round
 * @ahead: packets that are known to be yet to come
 * @marked: a CNP or an ECN mark came
 * @lost: a packet had to be sent again
 * @delayed: the fabric had a queue
 * @far: another path to the peer is less than half as long
 * @content: the stream gets about what the best path to its peer carries
 * @measured: a train has just given @capacity
 */
struct sb_round {
	u32 in_flight;
	u32 pipe;
	u32 capacity;
	u32 length;
	u32 backlog;
	u32 delivered;
	u32 ahead;
	bool marked;
	bool lost;
	bool delayed;
	bool far;
	bool content;
	bool measured;
};

static inline bool sb_round_congested(const struct sb_round *round)
{
	return round->marked || round->lost || round->delayed;
}

#endif
