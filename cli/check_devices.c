// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Which RDMA devices the module can act on, and whether they can reach a fabric. */
#include <arpa/inet.h>
#include <glob.h>
#include <string.h>

#include "check.h"

#define RXE_GID_TABLE_SIZE 1024

/* Only rxe has this file. node_desc would not do, since rdma-ndd rewrites it. */
bool read_rxe_netdev(const char *dir, char netdev[LINE_SIZE])
{
	return read_first_line(netdev, "%s/parent", dir);
}

/* A link-local address does not get past the first router. */
static bool is_routable(const struct in6_addr *gid)
{
	if (IN6_IS_ADDR_V4MAPPED(gid))
		return gid->s6_addr[12] != 169 || gid->s6_addr[13] != 254;
	return !IN6_IS_ADDR_UNSPECIFIED(gid) && !IN6_IS_ADDR_LINKLOCAL(gid);
}

/* Returns the first usable GID's index, or -1. The table may have holes. */
static int find_usable_gid(const char *dir, char address[INET6_ADDRSTRLEN])
{
	for (int index = 0; index < RXE_GID_TABLE_SIZE; index++) {
		char line[LINE_SIZE];
		struct in6_addr gid;

		if (!read_first_line(line, "%s/ports/1/gids/%d", dir, index))
			break;
		if (inet_pton(AF_INET6, line, &gid) != 1 || !is_routable(&gid))
			continue;
		read_first_line(line, "%s/ports/1/gid_attrs/types/%d", dir,
				index);
		if (strcmp(line, "RoCE v2") != 0)
			continue;
		if (IN6_IS_ADDR_V4MAPPED(&gid))
			inet_ntop(AF_INET, &gid.s6_addr[12], address,
				  INET6_ADDRSTRLEN);
		else
			inet_ntop(AF_INET6, &gid, address, INET6_ADDRSTRLEN);
		return index;
	}
	return -1;
}

static void check_rxe(struct findings *findings, const char *dir,
		      const char *netdev)
{
	char state[LINE_SIZE], address[INET6_ADDRSTRLEN];
	const char *name = basename(dir);
	char *word = escaped(netdev);
	char fix[5 * LINE_SIZE];
	int index;

	findings->topic = "rxe";
	read_first_line(state, "%s/ports/1/state", dir);
	if (!strstr(state, "ACTIVE")) {
		snprintf(fix, sizeof(fix),
			 "ip link set %s up, and check its cable", word);
		report(findings, CHECK_FAIL, fix, "%s on %s is down", name,
		       netdev);
	} else {
		report(findings, CHECK_OK, NULL, "%s on %s is active", name,
		       netdev);
	}

	findings->topic = "gid";
	index = find_usable_gid(dir, address);
	if (index < 0) {
		snprintf(fix, sizeof(fix),
			 "ip address add ADDRESS/LENGTH dev %s", word);
		report(findings, CHECK_FAIL, fix,
		       "%s has no RoCEv2 GID that can cross a router", name);
	} else {
		report(findings, CHECK_OK, NULL,
		       "%s has the RoCEv2 GID %s at index %d", name, address,
		       index);
	}
	free(word);
}

void check_devices(struct findings *findings)
{
	size_t rxe_count = 0;
	glob_t dirs = {};

	glob(RDMA_DEVICES "/*", 0, NULL, &dirs);
	for (size_t i = 0; i < dirs.gl_pathc; i++) {
		const char *dir = dirs.gl_pathv[i];
		char netdev[LINE_SIZE];

		if (read_rxe_netdev(dir, netdev)) {
			check_rxe(findings, dir, netdev);
			rxe_count++;
			continue;
		}
		findings->topic = "hardware";
		report(findings, CHECK_WARN,
		       "balance it with its vendor's tools, or point applications at an rxe device",
		       "%s is not an rxe device, so the module cannot see or move its traffic",
		       basename(dir));
	}

	findings->topic = "rxe";
	if (!rxe_count)
		report(findings, CHECK_FAIL,
		       "rdma link add rxe0 type rxe netdev NETDEV",
		       "there is no rxe device");
	findings->topic = "hardware";
	if (rxe_count == dirs.gl_pathc)
		report(findings, CHECK_OK, NULL,
		       "no RDMA device is out of the module's reach");
	globfree(&dirs);
}

uint64_t rxe_packets(void)
{
	glob_t files = {};
	uint64_t sum = 0;

	glob(RDMA_DEVICES "/*/ports/1/hw_counters/{sent,rcvd}_pkts", GLOB_BRACE,
	     NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		char line[LINE_SIZE];

		read_first_line(line, "%s", files.gl_pathv[i]);
		sum += strtoull(line, NULL, 10);
	}
	globfree(&files);
	return sum;
}
