// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reliable connections as rxe runs them: go-back-N, one NAK for each gap, and no
 * congestion control. A QP carries one flow at a time, whose messages are of one
 * size, so the send queue is arithmetic. The CPU takes no time.
 */
#include <unordered_map>
#include <utility>

#include "flow.hh"

#define MAX_UNACKED_PSNS 128
/* rxe stops with this many packets in its host, and goes on below the second. */
#define QUEUED_HIGH 65
#define QUEUED_LOW 16
/* A NIC with DCQCN fetches a packet only when its turn is near. */
#define QUEUED_NIC 2

namespace
{

const HostSettings *settings;

uint16_t port_from(uint64_t random)
{
	return 0xc000 | random;
}

struct End : Socket {
	End(uint32_t host, uint16_t port) : Socket(host), port(port)
	{
	}
	void receive(const packet &p) override;
	virtual void take(const packet &p) = 0;
	void emit(packet p);
	void hand_over(packet *p, bool in_order);

	Flow *flow = nullptr;
	module_qp *module = nullptr;
	uint16_t port;
	uint64_t sent_serial = 0, seen_serial = 0;
};

void End::hand_over(packet *p, bool in_order)
{
	if (in_order && p->kind <= PACKET_NAK)
		p->serial = ++sent_serial;
	if (flow && (p->kind == PACKET_WRITE || p->kind == PACKET_READ_DATA))
		flow->data_port = p->port;
	transmit(p, in_order);
}

void End::emit(packet p)
{
	p.port = port;
	if (module)
		module_send(module, packet_copy(&p));
	else
		hand_over(packet_copy(&p), true);
}

void End::receive(const packet &p)
{
	counters.overtaken += p.serial && p.serial < seen_serial;
	seen_serial = std::max(seen_serial, p.serial);
	if (!module || module_receive(module, &p))
		take(p);
}

packet packet_of(packet_kind kind, uint64_t psn, uint32_t payload)
{
	packet p = {};

	p.kind = kind;
	p.psn = psn;
	p.bytes = ROCE_BYTES + (payload + 3) / 4 * 4;
	return p;
}

uint32_t packets_in(uint32_t bytes)
{
	return (bytes - 1) / uint32_t(settings->mtu) + 1;
}

uint64_t timeout_from_now()
{
	uint64_t tick = settings->tick_ns, timeout = settings->timeout_ns;

	return tick ? (now_ns() / tick + timeout / tick + 1) * tick :
		      now_ns() + timeout;
}

struct Responder : End {
	using End::End;
	void take(const packet &p) override;
	void acknowledge(packet_kind kind, uint64_t psn);
	void send_data(const packet &request);

	uint64_t expected = 0, cnp_due = 0;
	uint32_t seen = 0, marks = 0;
	bool nak_sent = false;
};

void Responder::acknowledge(packet_kind kind, uint64_t psn)
{
	packet ack = packet_of(kind, psn, AETH_BYTES);

	ack.seen = std::exchange(seen, 0);
	ack.marks = std::exchange(marks, 0);
	emit(ack);
}

/* All at once: nothing throttles a READ's data. */
void Responder::send_data(const packet &request)
{
	uint32_t count = packets_in(request.length), mtu = settings->mtu;

	for (uint32_t i = 0; i < count; i++) {
		bool first = !i, last = i + 1 == count;
		uint32_t payload = std::min(request.length - i * mtu, mtu);
		packet p = packet_of(PACKET_READ_DATA, request.psn + i,
				     payload + (first || last) * AETH_BYTES);

		p.length = payload;
		p.first = first;
		p.last = last;
		emit(p);
	}
}

void Responder::take(const packet &p)
{
	if (!packet_is_request(&p))
		return;
	seen++;
	marks += p.marked;
	if (p.marked && settings->nic.cnp_interval_ns && now_ns() >= cnp_due) {
		cnp_due = now_ns() + settings->nic.cnp_interval_ns;
		counters.cnps++;
		emit(packet_of(PACKET_CNP, 0, CNP_BYTES - ROCE_BYTES));
	}

	counters.disorder +=
		p.psn < expected || (p.psn > expected && !nak_sent);
	if (p.psn > expected) {
		if (!std::exchange(nak_sent, true))
			acknowledge(PACKET_NAK, expected);
		return;
	}
	bool duplicate = p.psn < expected;

	if (!duplicate) {
		nak_sent = false;
		expected += p.kind == PACKET_READ ? packets_in(p.length) : 1;
	}
	if (!duplicate && flow && p.kind == PACKET_WRITE)
		flow->bytes += std::min<uint32_t>(p.length, settings->mtu);
	if (p.kind == PACKET_READ)
		send_data(p);
	else if (duplicate || p.asks)
		acknowledge(PACKET_ACK, expected - 1);
}

struct Requester;

struct Pool {
	std::deque<Requester *> idle;
	uint32_t made;
};

struct Requester : End {
	using End::End;
	void start(Flow &next_flow);
	void send();
	void send_next();
	void has_left(const packet &p) override;
	void take(const packet &p) override;

	void go_back(bool timed_out);
	void end_flow();
	bool reads() const
	{
		return flow->habit->op == int(OP_READ);
	}
	uint64_t completed() const
	{
		return (unacked - base) / span;
	}

	Pool *pool = nullptr;
	/* PSNs: the flow's first, the oldest open one, and the next to send. */
	uint64_t base = 0, unacked = 0, next = 0;
	uint64_t times_out_at = 0, post_at = 0;
	uint32_t span = 1, posted = 0, queued = 0, unasked = 0, retries = 0;
	bool throttled = false, retrying = false;
	Dcqcn dcqcn;
	Plb plb;
	timer clock = { [](void *qp) { static_cast<Requester *>(qp)->send(); },
			this, 0 };
	timer watchdog = { [](void *qp) {
				  static_cast<Requester *>(qp)->go_back(true);
			  },
			   this, 0 };
};

void Requester::start(Flow &next_flow)
{
	flow = static_cast<End *>(peer)->flow = &next_flow;
	base = next;
	span = packets_in(flow->size);
	posted = 0;
	dcqcn.start(host_mbit(host));
	send();
}

void Requester::send_next()
{
	uint32_t index = (next - base) % span, mtu = settings->mtu;
	uint32_t rest = flow->size - index * mtu;
	packet p = reads() ?
			   packet_of(PACKET_READ, next, RETH_BYTES) :
			   packet_of(PACKET_WRITE, next,
				     std::min(rest, mtu) + !index * RETH_BYTES);

	p.length = rest;
	p.first = !index;
	p.last = reads() || rest <= mtu;
	p.asks = p.last || ++unasked >= settings->ack_every;
	if (p.asks)
		unasked = 0;
	if (next == unacked) {
		times_out_at = timeout_from_now();
		timer_fire_by(&watchdog, times_out_at);
	}
	next += reads() ? span - index : 1;
	queued++;
	dcqcn.sent(settings->nic, FRAME_BYTES + p.bytes);
	emit(p);
}

void Requester::send()
{
	uint32_t most_queued =
		settings->nic.cnp_interval_ns ? QUEUED_NIC : QUEUED_HIGH;

	if (!flow)
		return;
	while (posted <
	       std::min(flow->habit->count, completed() + flow->habit->depth)) {
		if (now_ns() < post_at) {
			timer_fire_by(&clock, post_at);
			break;
		}
		posted++;
		post_at = now_ns() + flow->habit->gap_ns;
	}
	while (next < base + uint64_t(posted) * span &&
	       next <= unacked + MAX_UNACKED_PSNS) {
		throttled = queued >= most_queued;
		if (throttled)
			return;
		if (now_ns() < dcqcn.due)
			return timer_fire_by(&clock, dcqcn.due);
		send_next();
	}
}

void Requester::has_left(const packet &p)
{
	if (packet_is_request(&p) && --queued < QUEUED_LOW && throttled)
		timer_fire_by(&clock, now_ns());
}

void Requester::end_flow()
{
	static_cast<End *>(peer)->flow = nullptr;
	flow->ended(*flow);
	flow = nullptr;
}

void Requester::go_back(bool timed_out)
{
	if (!flow || next == unacked || (retrying && !timed_out))
		return;
	if (timed_out && now_ns() < times_out_at)
		return timer_fire_by(&watchdog, times_out_at);
	counters.timeouts += timed_out;
	/* A count of 7 is for ever. */
	if (retries++ == settings->retries && settings->retries < 7) {
		counters.dead_qps++;
		return end_flow();
	}
	counters.disorder++;
	if (timed_out && settings->nic.plb_share)
		port = port_from(random_below(UINT16_MAX));
	retrying = true;
	next = unacked;
	send();
}

void Requester::take(const packet &p)
{
	if (p.kind == PACKET_CNP && settings->nic.cnp_interval_ns)
		dcqcn.cnp(settings->nic);
	if (!flow || p.kind > PACKET_NAK)
		return;
	/* A READ sees a gap only once a later message answers. */
	bool later = p.psn >= base + (completed() + 1) * span;

	times_out_at = timeout_from_now();
	if (p.psn < unacked)
		return;
	if (reads() && p.psn > unacked)
		return later ? go_back(false) : void();
	unacked = std::min(p.psn + (p.kind != PACKET_NAK), next);
	flow->bytes += p.length;
	/* rxe ignores NAKs until a retry has got through. A NIC does not. */
	if (p.kind != PACKET_NAK || later || settings->nic.cnp_interval_ns) {
		retries = 0;
		retrying = false;
	}
	if (module)
		flow->window = module_window(module);
	if (p.kind == PACKET_ACK && settings->nic.plb_share &&
	    plb.moves(settings->nic, p, next))
		port = port_from(random_below(UINT16_MAX));

	if (completed() == flow->habit->count) {
		flow->end_ns = now_ns();
		end_flow();
		if (pool)
			pool->idle.push_back(this);
		return;
	}
	if (p.kind == PACKET_NAK)
		go_back(false);
	send();
}

const module_ops ops = {
	[](Socket *end, packet *p, bool in_order) {
		static_cast<End *>(end)->hand_over(p, in_order);
	},
	[](Socket *end, packet *p) {
		end->has_left(*p);
		free(p);
	},
	[](const Socket *end) { return host_backlog(end->host); },
	[](const Socket *end) {
		return static_cast<const Responder *>(end)->expected;
	},
};

void load_module(End &end, const module_settings &chosen)
{
	static std::unordered_map<uint64_t, module_device> devices;
	static std::unordered_map<uint64_t, module_peer *> peers;
	uint64_t pair = hash_of(end.host, end.peer->host);
	module_peer *&peer = peers[pair];

	if (!peer) {
		module_device device = { &ops, uint32_t(settings->mtu),
					 uint64_t(settings->timeout_ns) };

		peer = module_peer_new(&devices.emplace(end.host, device)
						.first->second,
				       hash_of(settings->seed, pair));
	}
	end.module = module_qp_new(peer, &end, end.port, &chosen);
}

Requester *connect(const Flow &flow, uint64_t random)
{
	static std::deque<Requester> requesters;
	static std::deque<Responder> responders;
	uint16_t port = flow.habit->port ? flow.habit->port : port_from(random);
	Requester &requester = requesters.emplace_back(flow.src, port);
	Responder &responder = responders.emplace_back(flow.dst, port);

	requester.peer = &responder;
	responder.peer = &requester;
	requester.next = requester.unacked = responder.expected =
		(random >> 40) + 1;
	for (End *end : std::initializer_list<End *>{ &requester, &responder })
		if (settings->module[end->host])
			load_module(*end, flow.habit->module);
	return &requester;
}

} // namespace

void rxe_start(const HostSettings &chosen, Flow &flow)
{
	static std::unordered_map<uint64_t, Pool> pools;
	uint64_t pair = hash_of(flow.src, flow.dst);
	Pool &pool = pools[pair];
	Requester *qp;

	settings = &chosen;
	flow.window = MAX_UNACKED_PSNS;
	/* Idle QPs take turns, so that ECMP hashes each flow afresh. */
	if (flow.habit->port || pool.idle.empty() ||
	    pool.made < settings->pool) {
		qp = connect(flow, hash_of(hash_of(pair, settings->seed),
					   pool.made++));
		qp->pool = flow.habit->port ? nullptr : &pool;
	} else {
		qp = pool.idle.front();
		pool.idle.pop_front();
	}
	qp->start(flow);
}
