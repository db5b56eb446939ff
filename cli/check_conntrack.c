// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Whether conntrack follows RoCE. Each source port is then an entry, so moves
 * and probes fill the table, and a full table drops packets. Rules can ask for
 * tracking in too many ways to read, so the table itself is the evidence.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

#define TABLE "/proc/net/nf_conntrack"
/* The kernel repeats a counter's reading for 10 ms. */
#define TRAFFIC_SAMPLE_US 100000

#define FIX_NOTRACK                                                              \
	"nft 'add table inet roce; "                                             \
	"add chain inet roce in { type filter hook prerouting priority raw; }; " \
	"add chain inet roce out { type filter hook output priority raw; }; "    \
	"add rule inet roce in udp dport 4791 notrack; "                         \
	"add rule inet roce out udp dport 4791 notrack', "                       \
	"and let the firewall accept that port without state"

static unsigned long count_roce_entries(FILE *table)
{
	unsigned long count = 0;
	char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, table) > 0) {
		/* The second dport on a line is that of replies. */
		const char *port = strstr(line, " dport=");

		count += strstr(line, " udp ") && port &&
			 port == strstr(line, " dport=4791 ");
	}
	free(line);
	return count;
}

static bool roce_is_flowing(void)
{
	uint64_t before = rxe_packets();

	usleep(TRAFFIC_SAMPLE_US);
	return rxe_packets() != before;
}

static void check_table(struct findings *findings, FILE *table)
{
	bool flowing = roce_is_flowing();
	unsigned long entries = count_roce_entries(table);

	if (entries)
		report(findings, CHECK_WARN, FIX_NOTRACK,
		       "UDP 4791 is tracked, with an entry for every source port (%lu now)",
		       entries);
	else if (flowing)
		report(findings, CHECK_OK, NULL,
		       "in use, but not for UDP 4791");
	else
		report(findings, CHECK_WARN,
		       "check again during RoCE traffic; if no rule exempts it, " FIX_NOTRACK,
		       "in use, and with rxe idle it does not show whether UDP 4791 is tracked");
}

void check_conntrack(struct findings *findings)
{
	char count[LINE_SIZE];
	FILE *table;

	findings->topic = "conntrack";
	if (!read_first_line(count,
			     "/proc/sys/net/netfilter/nf_conntrack_count")) {
		report(findings, CHECK_OK, NULL, "not loaded");
		return;
	}
	if (!strcmp(count, "0")) {
		report(findings, CHECK_OK, NULL,
		       "loaded, but tracking nothing now");
		return;
	}

	table = fopen(TABLE, "re");
	if (table) {
		check_table(findings, table);
		fclose(table);
	} else if (errno == EACCES) {
		report(findings, CHECK_WARN, "check again as root",
		       "in use, and only root can see whether UDP 4791 is tracked");
	} else {
		report(findings, CHECK_WARN,
		       "if conntrack -L -p udp --dport 4791 lists any, " FIX_NOTRACK,
		       "in use, but cannot read " TABLE ": %s",
		       strerror(errno));
	}
}
