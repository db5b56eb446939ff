// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* forge: bad input for the module, from a switch or a user in the guest. */
#include <arpa/inet.h>
#include <err.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "packet.h"

#define EXIT_USAGE 2
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ACK_LEN (BARE_LEN + SB_AETH_LEN)
#define CNP_LEN (BARE_LEN + SB_CNP_PAYLOAD_LEN)
#define PROBE_LEN (BARE_LEN + sizeof(struct sb_probe))
/* Lets a firewall rule count the echoes to our probes. */
#define COOKIE_BYTE 0xaa
/* Behind a transfer that starts at 0, or rxe itself would believe the ACK. */
#define STALE_PSN 0xf00000
#define FLOOD_PORTS 4
#define BURST 16

static const char usage[] =
	"Usage: forge flood|strangers|malformed KIND SRC DST QPN PORT COUNT\n"
	"       forge user SRC DST QPN PORT COUNT\n"
	"       forge answer ack|fence right|wrong INTERFACE\n"
	"\n"
	"  flood      well-formed packets, from PORT and the three after it\n"
	"  strangers  the same, each from the next address and to the next QPN\n"
	"  malformed  COUNT rounds of bad lengths and ICRCs\n"
	"  user       empty WRITEs from an ordinary UDP socket\n"
	"  answer     every AckReq or fence at once, with a right or wrong ICRC or\n"
	"             cookie; both ends of a connection must have the same QPN\n"
	"\n"
	"KIND is cnp, probe, check, fence, restart, echo, fence-echo or ack.";

struct kind {
	const char *name;
	size_t len;
	uint8_t opcode;
	uint8_t flags;
};

static const struct kind kinds[] = {
	{ "cnp", CNP_LEN, SB_OP_CNP, 0 },
	{ "probe", PROBE_LEN, SB_OP_PROBE, 0 },
	{ "check", PROBE_LEN, SB_OP_PROBE, SB_PROBE_CHECK },
	{ "fence", PROBE_LEN, SB_OP_PROBE, SB_PROBE_FENCE },
	{ "restart", PROBE_LEN, SB_OP_PROBE, SB_PROBE_RESTART | SB_PROBE_MOVE },
	{ "echo", PROBE_LEN, SB_OP_ECHO, 0 },
	{ "fence-echo", PROBE_LEN, SB_OP_ECHO, SB_PROBE_FENCE },
	{ "ack", ACK_LEN, SB_OP_ACK, 0 },
};

struct target {
	in_addr_t src;
	in_addr_t dst;
	uint32_t qpn;
	uint16_t port;
	uint32_t count;
};

static struct packet packet;

static const struct kind *parse_kind(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (!strcmp(name, kinds[i].name))
			return &kinds[i];
	errx(EXIT_USAGE, "unknown kind '%s'", name);
}

static in_addr_t parse_address(const char *text)
{
	struct in_addr address;

	if (inet_pton(AF_INET, text, &address) != 1)
		errx(EXIT_USAGE, "'%s' is not an IPv4 address", text);
	return address.s_addr;
}

static uint32_t parse_number(const char *text, uint32_t max)
{
	char *end;
	unsigned long value = strtoul(text, &end, 0);

	if (end == text || *end || value > max)
		errx(EXIT_USAGE, "'%s' is not a number up to %u", text, max);
	return value;
}

static struct target parse_target(char **words)
{
	return (struct target){
		.src = parse_address(words[0]),
		.dst = parse_address(words[1]),
		.qpn = parse_number(words[2], SB_BTH_NUMBER_MASK),
		.port = parse_number(words[3], UINT16_MAX),
		.count = parse_number(words[4], UINT32_MAX),
	};
}

static void compose(const struct kind *kind, const struct target *target)
{
	packet.ip.saddr = target->src;
	packet.ip.daddr = target->dst;
	packet.udp.source = htons(target->port);
	packet.bth = (struct sb_bth){ .opcode = kind->opcode,
				      .pkey = htons(SB_BTH_DEFAULT_PKEY) };
	packet.probe = (struct sb_probe){};
	if (kind->opcode == SB_OP_CNP) {
		packet.bth.qpn = htonl(target->qpn | SB_BTH_QPN_BECN);
	} else if (kind->opcode <= SB_OP_RC_LAST) {
		packet.bth.qpn = htonl(target->qpn);
		packet.bth.psn = htonl(STALE_PSN);
	} else {
		packet.probe = (struct sb_probe){
			.magic = htons(SB_PROBE_MAGIC),
			.version = SB_PROBE_VERSION,
			.flags = kind->flags,
			.port = htons(target->port),
			.echo_port = htons(target->port),
			.qpn = htonl(target->qpn),
		};
		memset(packet.probe.cookie, COOKIE_BYTE,
		       sizeof(packet.probe.cookie));
	}
}

static void flood(const struct kind *kind, const struct target *first,
		  bool strangers)
{
	for (uint32_t i = 0; i < first->count; i++) {
		struct target target = *first;

		target.port += i % FLOOD_PORTS;
		if (strangers) {
			target.src = htonl(ntohl(target.src) + i);
			target.qpn += i;
		}
		compose(kind, &target);
		packet_seal(&packet, kind->len, true);
		packet_send(&packet);
		/* The traffic under attack needs the CPU too. */
		if (i % BURST == BURST - 1)
			usleep(1000);
	}
}

/* `excess` makes the UDP header lie about the length. */
static void send_sized(const struct kind *kind, const struct target *target,
		       size_t len, bool right_icrc, int excess)
{
	compose(kind, target);
	packet_seal(&packet, len, right_icrc);
	packet.udp.len = htons(ntohs(packet.udp.len) + excess);
	packet_send(&packet);
}

static void malformed(const struct kind *kind, const struct target *target)
{
	static const size_t oversized[] = { 1024, 4152, 4156,
					    4167, 9000, MAX_LEN };

	for (uint32_t round = 0; round < target->count; round++) {
		for (size_t len = 0; len <= kind->len + 4; len++)
			send_sized(kind, target, len, len != kind->len, 0);
		for (size_t i = 0; i < COUNT_OF(oversized); i++)
			send_sized(kind, target, oversized[i], true, 0);
		send_sized(kind, target, kind->len, true, -4);
		send_sized(kind, target, kind->len, true, 4000);
	}
}

static void user(const struct target *target)
{
	struct sockaddr_in from = { .sin_family = AF_INET,
				    .sin_port = htons(target->port),
				    .sin_addr.s_addr = target->src };
	struct sockaddr_in to = { .sin_family = AF_INET,
				  .sin_port = htons(SB_ROCE_PORT),
				  .sin_addr.s_addr = target->dst };
	const struct kind write = { .len = BARE_LEN + sizeof(struct sb_reth),
				    .opcode = SB_OP_WRITE_ONLY };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	int on = 1;

	/* Without a checksum, only the socket tells these from rxe's. */
	if (fd < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_NO_CHECK, &on, sizeof(on)) ||
	    bind(fd, (struct sockaddr *)&from, sizeof(from)))
		err(EXIT_FAILURE, "cannot open a UDP socket");
	compose(&write, target);
	for (uint32_t i = 0; i < target->count; i++)
		if (sendto(fd, &packet.bth, write.len, 0,
			   (struct sockaddr *)&to, sizeof(to)) < 0)
			err(EXIT_FAILURE, "cannot send");
	close(fd);
}

static void turn_around(uint8_t opcode)
{
	in_addr_t sender = packet.ip.saddr;

	packet.ip.saddr = packet.ip.daddr;
	packet.ip.daddr = sender;
	packet.bth.opcode = opcode;
}

static void answer_request(bool right)
{
	if (packet.bth.opcode >= SB_OP_READ_REQUEST ||
	    !(ntohl(packet.bth.psn) & SB_BTH_PSN_ACK_REQ))
		return;
	turn_around(SB_OP_ACK);
	packet.bth.flags = 0;
	packet.bth.psn &= htonl(SB_BTH_NUMBER_MASK);
	memset(packet.payload, 0, SB_AETH_LEN);
	/* An ACK that sets no limit on credits. */
	packet.payload[0] = (uint8_t)~SB_AETH_KIND_MASK;
	packet_seal(&packet, ACK_LEN, right);
	packet_send(&packet);
}

static void answer_fence(bool right)
{
	static unsigned int answered;

	if (packet.bth.opcode != SB_OP_PROBE ||
	    !(packet.probe.flags & SB_PROBE_FENCE))
		return;
	turn_around(SB_OP_ECHO);
	packet.probe.cookie[answered++ % sizeof(packet.probe.cookie)] ^= !right;
	packet_seal(&packet, PROBE_LEN, true);
	packet_send(&packet);
}

static void answer(const struct kind *kind, bool right, const char *interface)
{
	struct sockaddr_ll link = { .sll_family = AF_PACKET,
				    .sll_protocol = htons(ETHERTYPE_IP),
				    .sll_ifindex =
					    (int)if_nametoindex(interface) };
	int fd = socket(AF_PACKET, SOCK_DGRAM, 0);

	if (fd < 0 || !link.sll_ifindex ||
	    bind(fd, (struct sockaddr *)&link, sizeof(link)))
		err(EXIT_FAILURE, "cannot listen on %s", interface);
	if (puts("listening") == EOF || fflush(stdout))
		err(EXIT_FAILURE, "cannot write");

	while (recv(fd, &packet, sizeof(packet), 0) >= 0) {
		if (packet.ip.protocol != IPPROTO_UDP ||
		    packet.udp.dest != htons(SB_ROCE_PORT))
			continue;
		if (kind->opcode == SB_OP_ACK)
			answer_request(right);
		else
			answer_fence(right);
	}
	err(EXIT_FAILURE, "cannot receive");
}

int main(int argc, char **argv)
{
	struct target target;

	if (!getenv("LAB_GUEST"))
		errx(EXIT_USAGE, "run this under scripts/vm");

	if (argc == 5 && !strcmp(argv[1], "answer")) {
		answer(parse_kind(argv[2]), !strcmp(argv[3], "right"), argv[4]);
	} else if (argc == 7 && !strcmp(argv[1], "user")) {
		target = parse_target(argv + 2);
		user(&target);
	} else if (argc == 8 && !strcmp(argv[1], "malformed")) {
		target = parse_target(argv + 3);
		malformed(parse_kind(argv[2]), &target);
	} else if (argc == 8 && (!strcmp(argv[1], "flood") ||
				 !strcmp(argv[1], "strangers"))) {
		target = parse_target(argv + 3);
		flood(parse_kind(argv[2]), &target,
		      !strcmp(argv[1], "strangers"));
	} else {
		errx(EXIT_USAGE, "%s", usage);
	}
	return EXIT_SUCCESS;
}
