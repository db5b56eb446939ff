// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Runs one case. scripts/bench/simulator.py writes it and reads the results,
 * both as lines of words. The input, with flows in the order of their start:
 *
 *   set NAME NUMBER        holds for the lines that follow
 *   nodes HOSTS LEAVES
 *   link FROM TO
 *   module HOST
 *   flow START_NS SRC DST SIZE
 *   run BALANCER
 */
#include <err.h>
#include <sys/resource.h>
#include <unistd.h>

#include <iostream>
#include <map>

#include "balancers.hh"
#include "flow.hh"

namespace
{

HostSettings hosts;
BalancerSettings switches;
LinkSettings link_settings;
Habit habit;
double deadline_ns, sample_ns, trace;

std::deque<Habit> habits;
std::deque<Flow> flows;
uint32_t leaves, started, unfinished;

#define SETTING(object, name)         \
	{                             \
#name, &(object).name \
	}

const std::map<std::string, double *> settings = {
	{ "deadline_ns", &deadline_ns },
	{ "sample_ns", &sample_ns },
	{ "trace", &trace },
	SETTING(hosts, seed),
	SETTING(hosts, mtu),
	SETTING(hosts, timeout_ns),
	SETTING(hosts, tick_ns),
	SETTING(hosts, retries),
	SETTING(hosts, ack_every),
	SETTING(hosts, pool),
	SETTING(hosts.nic, cnp_interval_ns),
	SETTING(hosts.nic, alpha_interval_ns),
	SETTING(hosts.nic, increase_interval_ns),
	SETTING(hosts.nic, fast_steps),
	SETTING(hosts.nic, increase_mbit),
	SETTING(hosts.nic, plb_share),
	SETTING(hosts.nic, plb_idle_rounds),
	SETTING(hosts.nic, plb_rounds),
	SETTING(switches, flowlet_gap_ns),
	SETTING(switches, conga_memory_ns),
	SETTING(switches, table_hold_ns),
	SETTING(link_settings, mbit),
	SETTING(link_settings, delay_ns),
	SETTING(link_settings, jitter_ns),
	SETTING(link_settings, loss),
	SETTING(link_settings, buffer),
	SETTING(link_settings, mark_min),
	SETTING(link_settings, mark_max),
	SETTING(link_settings, mark_probability),
	SETTING(link_settings, weight),
	SETTING(link_settings, burst),
	SETTING(link_settings, up_ns),
	SETTING(link_settings, down_ns),
	SETTING(habit, op),
	SETTING(habit, count),
	SETTING(habit, depth),
	SETTING(habit, gap_ns),
	SETTING(habit, port),
	SETTING(habit, rival),
	SETTING(habit.module, eagerness),
	SETTING(habit.module, traffic_class),
	SETTING(habit.module, congestion_control),
	SETTING(habit.module, rate_cap_mbit),
	SETTING(habit.module, pin),
};

template <class T = uint32_t> T next_word()
{
	T word;

	if (!(std::cin >> word))
		errx(1, "the case is cut short, or has a bad number");
	return word;
}

void flow_ended(Flow &flow)
{
	if (!flow.habit->rival && !--unfinished)
		network_stop();
}

void read_flow(bool new_habit)
{
	Flow &flow = flows.emplace_back();

	if (new_habit)
		habits.push_back(habit);
	flow.habit = &habits.back();
	flow.start_ns = next_word<uint64_t>();
	flow.src = next_word();
	flow.dst = next_word();
	flow.size = next_word();
	flow.ended = flow_ended;
	unfinished += !habit.rival;
}

/* Returns the balancer's name. */
std::string read_case()
{
	for (std::string verb, before; verb != "run"; before = verb) {
		verb = next_word<std::string>();
		if (verb == "set") {
			auto name = next_word<std::string>();

			if (!settings.count(name))
				errx(1, "no setting '%s'", name.c_str());
			*settings.at(name) = next_word<double>();
		} else if (verb == "nodes") {
			hosts.module.resize(next_word());
			leaves = next_word();
			network_init(hosts.module.size(), leaves, hosts.seed);
		} else if (verb == "link") {
			uint32_t from = next_word();

			network_link(from, next_word(), link_settings);
		} else if (verb == "module") {
			hosts.module.at(next_word()) = true;
		} else if (verb == "flow") {
			read_flow(before != verb);
		} else if (verb != "run") {
			errx(1, "no line begins with '%s'", verb.c_str());
		}
	}
	return next_word<std::string>();
}

void start_flows(void *);
void sample(void *);

timer starter = { start_flows, nullptr, 0 }, sampler = { sample, nullptr, 0 };
timer stopper = { [](void *) { network_stop(); }, nullptr, 0 };

void start_flows(void *)
{
	for (; started < flows.size() && flows[started].start_ns <= now_ns();
	     started++)
		(flows[started].habit->op == int(OP_TCP) ?
			 tcp_start :
			 rxe_start)(hosts, flows[started]);
	if (started < flows.size())
		timer_fire_by(&starter, flows[started].start_ns);
}

void sample(void *)
{
	for (uint32_t leaf = 0; leaf < leaves; leaf++) {
		std::cout << "uplinks " << now_ns() << ' ' << leaf;
		for (const Port *port : network_leaf(leaf).uplinks)
			std::cout << ' ' << port->sent_bytes;
		std::cout << '\n';
	}
	for (uint32_t i = 0; trace && i < started; i++)
		if (flows[i].end_ns + sample_ns > now_ns() || !flows[i].end_ns)
			std::cout << "trace " << now_ns() << ' ' << i << ' '
				  << flows[i].bytes << ' ' << flows[i].window
				  << ' ' << flows[i].data_port << '\n';
	timer_fire_by(&sampler, now_ns() + sample_ns);
}

} // namespace

int main()
{
	std::ios::sync_with_stdio(false);
	auto name = read_case();
	struct rusage usage;

	switches.seed = hosts.seed;
	auto balancer = balancer_named(name, switches);

	if (!balancer)
		errx(1, "no balancer '%s'", name.c_str());
	timer_fire_by(&starter, 0);
	timer_fire_by(&sampler, sample_ns);
	timer_fire_by(&stopper, deadline_ns);
	network_run(*balancer);

	sample(nullptr);
	for (const Flow &flow : flows)
		std::cout << "flow " << flow.end_ns << ' ' << flow.bytes
			  << '\n';
#define PRINT(counter) std::cout << #counter " " << counters.counter << '\n';
	FOR_EACH_COUNTER(PRINT)
	getrusage(RUSAGE_SELF, &usage);
	std::cout << "end_ns " << now_ns() << "\ncpu_s "
		  << usage.ru_utime.tv_sec + usage.ru_stime.tv_sec
		  << "\nmemory_kb " << usage.ru_maxrss << std::endl;
	/* Taking it all apart would only cost time. */
	_exit(0);
}
