// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "netlink.h"

#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/*
 * libnl's 32 kB cannot send a full configuration, which takes 200 kB. The
 * kernel caps this at net.core.wmem_max, 208 kB by default, and doubles it.
 */
#define SOCKET_BUFFER_BYTES (4 << 20)
/* The kernel fills a dump's datagrams up to what we read, but not past this. */
#define DATAGRAM_BYTES (32 << 10)

/* Positive, so that it stands apart from success and from an errno. */
#define MORE_TO_COME 1

#define NOT_LOADED "the module is not loaded; try 'modprobe seqbalance'"

static int fail(struct sb_netlink *nl, int error, const char *cause)
{
	snprintf(nl->error, sizeof(nl->error), "%s", cause);
	return error;
}

static int fail_libnl(struct sb_netlink *nl, int error)
{
	snprintf(nl->error, sizeof(nl->error), "netlink: %s",
		 nl_geterror(error));
	return -EIO;
}

static int connect_family(struct sb_netlink *nl)
{
	int error = genl_connect(nl->sock), on = 1, fd;

	if (!error)
		error = nl_socket_set_buffer_size(nl->sock, SOCKET_BUFFER_BYTES,
						  SOCKET_BUFFER_BYTES);
	if (error)
		return fail_libnl(nl, error);
	nl_socket_set_msg_buf_size(nl->sock, DATAGRAM_BYTES);
	nl_socket_enable_msg_peek(nl->sock);

	fd = nl_socket_get_fd(nl->sock);
	if (setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    setsockopt(fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on)))
		return fail(nl, -EIO, strerror(errno));

	nl->family = genl_ctrl_resolve(nl->sock, SEQBALANCE_FAMILY_NAME);
	if (nl->family == -NLE_OBJ_NOTFOUND)
		return fail(nl, -ENOENT, NOT_LOADED);
	return nl->family < 0 ? fail_libnl(nl, nl->family) : 0;
}

int sb_netlink_open(struct sb_netlink *nl)
{
	int error;

	*nl = (struct sb_netlink){ .sock = nl_socket_alloc() };
	if (!nl->sock)
		return fail(nl, -ENOMEM, strerror(ENOMEM));
	error = connect_family(nl);
	if (error)
		sb_netlink_close(nl);
	return error;
}

void sb_netlink_close(struct sb_netlink *nl)
{
	nl_socket_free(nl->sock);
	nl->sock = NULL;
}

struct nl_msg *sb_netlink_message(const struct sb_netlink *nl, uint8_t cmd,
				  size_t size)
{
	struct nl_msg *msg =
		nlmsg_alloc_size(NLMSG_HDRLEN + GENL_HDRLEN + size);

	if (msg)
		genlmsg_put(msg, NL_AUTO_PORT, NL_AUTO_SEQ, nl->family, 0, 0,
			    cmd, SEQBALANCE_FAMILY_VERSION);
	return msg;
}

/* An ACK and the end of a dump both hold an errno, then @size, then a cause. */
static int read_verdict(struct sb_netlink *nl, struct nlmsghdr *header,
			int size)
{
	int error = *(int *)nlmsg_data(header);
	struct nlattr *cause = NULL;

	if (!error)
		return 0;
	if (header->nlmsg_flags & NLM_F_ACK_TLVS)
		cause = nlmsg_find_attr(header, size, NLMSGERR_ATTR_MSG);
	if (cause)
		return fail(nl, error, nla_get_string(cause));
	/* Generic netlink checks this itself, and gives no words. */
	if (error == -EPERM)
		return fail(nl, error,
			    "permission denied; changes need CAP_NET_ADMIN");
	return fail(nl, error, strerror(-error));
}

static bool announces_unloading(const struct sb_netlink *nl,
				struct nlmsghdr *header)
{
	struct nlattr *family =
		nlmsg_find_attr(header, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID);

	return genlmsg_hdr(header)->cmd == CTRL_CMD_DELFAMILY && family &&
	       nla_get_u16(family) == nl->family;
}

static int read_message(struct sb_netlink *nl, struct nlmsghdr *header,
			sb_netlink_handler *handler, void *arg)
{
	if (header->nlmsg_type == NLMSG_ERROR)
		return read_verdict(nl, header, sizeof(struct nlmsgerr));
	if (header->nlmsg_type == NLMSG_DONE)
		return read_verdict(nl, header, sizeof(int));
	if (header->nlmsg_type == GENL_ID_CTRL &&
	    announces_unloading(nl, header))
		return fail(nl, -ENOENT, "the module was unloaded");
	if (header->nlmsg_type == nl->family && handler)
		handler(nlmsg_attrdata(header, GENL_HDRLEN),
			nlmsg_attrlen(header, GENL_HDRLEN), arg);
	return MORE_TO_COME;
}

/* nl_recvmsgs() would ignore the error at the end of a dump. */
static int read_datagram(struct sb_netlink *nl, sb_netlink_handler *handler,
			 void *arg, bool *interrupted)
{
	int len, result = MORE_TO_COME;
	unsigned char *datagram = NULL;
	struct sockaddr_nl sender;
	struct nlmsghdr *header;

	len = nl_recv(nl->sock, &sender, &datagram, NULL);
	if (len == -NLE_NOMEM && errno == ENOBUFS)
		return fail(nl, -ENOBUFS, "messages were lost");
	if (len <= 0)
		return fail_libnl(nl, len ?: -NLE_AGAIN);

	for (header = (struct nlmsghdr *)datagram;
	     result == MORE_TO_COME && nlmsg_ok(header, len);
	     header = nlmsg_next(header, &len)) {
		if (header->nlmsg_flags & NLM_F_DUMP_INTR)
			*interrupted = true;
		result = read_message(nl, header, handler, arg);
	}
	free(datagram);
	return result;
}

int sb_netlink_request(struct sb_netlink *nl, struct nl_msg *msg,
		       sb_netlink_handler *handler, void *arg)
{
	bool interrupted = false;
	int result;

	if (!msg)
		return fail(nl, -ENOMEM, strerror(ENOMEM));
	result = nl_send_auto(nl->sock, msg);
	nlmsg_free(msg);
	if (result < 0)
		return fail_libnl(nl, result);

	do {
		result = read_datagram(nl, handler, arg, &interrupted);
	} while (result == MORE_TO_COME);
	if (!result && interrupted)
		return fail(nl, -EAGAIN,
			    "the list changed while it was read; try again");
	return result;
}

int sb_netlink_get(struct sb_netlink *nl, uint8_t cmd,
		   sb_netlink_handler *handler, void *arg)
{
	return sb_netlink_request(nl, sb_netlink_message(nl, cmd, 0), handler,
				  arg);
}

int sb_netlink_dump(struct sb_netlink *nl, uint8_t cmd,
		    sb_netlink_handler *handler, void *arg)
{
	struct nl_msg *msg = sb_netlink_message(nl, cmd, 0);

	if (msg)
		nlmsg_hdr(msg)->nlmsg_flags |= NLM_F_DUMP;
	return sb_netlink_request(nl, msg, handler, arg);
}

int sb_netlink_subscribe(struct sb_netlink *nl)
{
	int events = genl_ctrl_resolve_grp(nl->sock, SEQBALANCE_FAMILY_NAME,
					   SEQBALANCE_MCGRP_EVENTS);
	int error;

	if (events < 0)
		return fail_libnl(nl, events);
	/* The controller's group, which has its number, tells of unloading. */
	error = nl_socket_add_memberships(nl->sock, GENL_ID_CTRL, events, 0);
	return error ? fail_libnl(nl, error) : 0;
}

int sb_netlink_listen(struct sb_netlink *nl, sb_netlink_handler *handler,
		      void *arg)
{
	bool interrupted = false;
	int result = read_datagram(nl, handler, arg, &interrupted);

	return result < 0 ? result : 0;
}

int sb_netlink_watch(struct sb_netlink *nl)
{
	int error;

	*nl = (struct sb_netlink){ .sock = nl_socket_alloc(),
				   .family = GENL_ID_CTRL };
	if (!nl->sock)
		return fail(nl, -ENOMEM, strerror(ENOMEM));
	error = genl_connect(nl->sock)					 ?:
			nl_socket_add_membership(nl->sock, GENL_ID_CTRL) ?:
			nl_socket_set_nonblocking(nl->sock);
	if (!error)
		return 0;
	sb_netlink_close(nl);
	return fail_libnl(nl, error);
}

static void note_family(const struct nlattr *attrs, int len, void *ours)
{
	struct nlattr *name = nla_find(attrs, len, CTRL_ATTR_FAMILY_NAME);
	const struct genlmsghdr *header =
		(const void *)((const char *)attrs - GENL_HDRLEN);

	if (header->cmd == CTRL_CMD_NEWFAMILY && name &&
	    !nla_strcmp(name, SEQBALANCE_FAMILY_NAME))
		*(bool *)ours = true;
}

bool sb_netlink_loaded(struct sb_netlink *nl)
{
	bool ours = false;
	int error;

	do {
		error = sb_netlink_listen(nl, note_family, &ours);
		ours |= error == -ENOBUFS;
	} while (!error || error == -ENOBUFS);
	return ours;
}

uint64_t sb_netlink_number(const struct nlattr *attrs, int len, int type)
{
	struct nlattr *attr = nla_find(attrs, len, type);

	if (!attr)
		return 0;
	return nla_len(attr) == sizeof(uint64_t) ? nla_get_u64(attr) :
						   nla_get_u32(attr);
}
