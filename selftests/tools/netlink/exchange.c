// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sends one request to the family, and reads up to the kernel's verdict. */
#include "exchange.h"

#include <err.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <stdlib.h>
#include <uapi/linux/seqbalance.h>

#define MESSAGE_BYTES (128 << 10)

static struct nl_sock *sock;
static int family;

static int must(int result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "netlink: %s", nl_geterror(result));
	return result;
}

static void enable(int option)
{
	int on = 1;

	if (setsockopt(nl_socket_get_fd(sock), SOL_NETLINK, option, &on,
		       sizeof(on)))
		err(EXIT_FAILURE, "setsockopt");
}

void exchange_open(void)
{
	sock = nl_socket_alloc();
	must(genl_connect(sock));
	must(nl_socket_set_buffer_size(sock, MESSAGE_BYTES, MESSAGE_BYTES));
	family = must(genl_ctrl_resolve(sock, SEQBALANCE_FAMILY_NAME));
	enable(NETLINK_EXT_ACK);
	enable(NETLINK_CAP_ACK);
}

static void put_list(struct nl_msg *msg, const struct attribute *list,
		     unsigned int number);

static void put_one(struct nl_msg *msg, const struct attribute *attribute,
		    unsigned int number)
{
	char *start = nlmsg_tail(nlmsg_hdr(msg));
	struct nlattr *header = (struct nlattr *)start;
	char name[16];

	if (attribute->numbered) {
		snprintf(name, sizeof(name), "dev%u", number);
		must(nla_put_string(msg, attribute->type, name));
	} else if (attribute->text) {
		must(nla_put_string(msg, attribute->type, attribute->text));
	} else {
		must(nla_put(msg, attribute->type, attribute->length,
			     attribute->data));
	}
	if (attribute->children) {
		put_list(msg, attribute->children, number);
		header->nla_len = (char *)nlmsg_tail(nlmsg_hdr(msg)) - start;
	}
	header->nla_len += attribute->overrun;
}

static void put_list(struct nl_msg *msg, const struct attribute *list,
		     unsigned int number)
{
	for (; list && list->type; list++)
		for (unsigned int i = 0; i < (list->copies ?: 1); i++)
			put_one(msg, list, number + i);
}

static void send_request(const struct request *request)
{
	struct nl_msg *msg = nlmsg_alloc_size(MESSAGE_BYTES);

	genlmsg_put(msg, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, request->flags,
		    request->command, SEQBALANCE_FAMILY_VERSION);
	put_list(msg, request->attributes, 0);
	must(nl_send_auto(sock, msg));
	nlmsg_free(msg);
}

/* An ACK and the end of a dump both start with the error. */
static struct verdict read_verdict(struct nlmsghdr *header)
{
	int fixed = header->nlmsg_type == NLMSG_ERROR ?
			    sizeof(struct nlmsgerr) :
			    sizeof(int);
	struct nlattr *text = nlmsg_find_attr(header, fixed, NLMSGERR_ATTR_MSG);
	struct verdict verdict = { .error = -*(int *)nlmsg_data(header) };

	if (text)
		nla_strlcpy(verdict.message, text, sizeof(verdict.message));
	return verdict;
}

static void read_reply(struct nlmsghdr *header, reply_reader reader, FILE *out)
{
	struct nlattr *attribute = nlmsg_attrdata(header, GENL_HDRLEN);
	int left = nlmsg_attrlen(header, GENL_HDRLEN);

	for (; nla_ok(attribute, left); attribute = nla_next(attribute, &left))
		reader(attribute, out);
}

static void exchange_aside(const struct request *request)
{
	struct nl_sock *first = sock;

	exchange_open();
	if (exchange(request, NULL, NULL).error)
		errx(EXIT_FAILURE, "%s: refused", request->name);
	nl_socket_free(sock);
	sock = first;
}

struct verdict exchange(const struct request *request, reply_reader reader,
			FILE *out)
{
	struct verdict verdict = {};
	bool done = false, interrupted = false;

	send_request(request);
	if (request->meanwhile)
		exchange_aside(request->meanwhile);
	while (!done) {
		struct sockaddr_nl from;
		unsigned char *buffer;
		int left = must(nl_recv(sock, &from, &buffer, NULL));
		struct nlmsghdr *header = (struct nlmsghdr *)buffer;

		for (; nlmsg_ok(header, left);
		     header = nlmsg_next(header, &left)) {
			interrupted |= header->nlmsg_flags & NLM_F_DUMP_INTR;
			done = header->nlmsg_type != family;
			if (done)
				verdict = read_verdict(header);
			else if (reader)
				read_reply(header, reader, out);
		}
		free(buffer);
	}
	verdict.interrupted = interrupted;
	return verdict;
}
