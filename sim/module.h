/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SIM_MODULE_H
#define SIM_MODULE_H

#include "base.h"

/* The settings that a case may change, with the UAPI's values. */
struct module_settings {
	double eagerness, traffic_class, congestion_control, rate_cap_mbit, pin;
};

/* What the module gets from the kernel around it. */
struct module_ops {
	/* `in_order` puts the packet behind the socket's own in the host's queue. */
	void (*transmit)(struct Socket *socket, struct packet *packet,
			 bool in_order);
	void (*discard)(struct Socket *socket, struct packet *packet);
	uint32_t (*backlog)(const struct Socket *socket);
	uint64_t (*expected_psn)(const struct Socket *socket);
};

struct module_device {
	const struct module_ops *ops;
	uint32_t mtu;
	uint64_t timeout_ns;
};

struct module_peer *module_peer_new(struct module_device *device,
				    uint32_t seed);
struct module_qp *module_qp_new(struct module_peer *peer, struct Socket *socket,
				uint16_t home_port,
				const struct module_settings *settings);
/* Takes the packet, and transmits it now or later. */
void module_send(struct module_qp *qp, struct packet *packet);
/* Returns false if rxe must not see the packet. */
bool module_receive(struct module_qp *qp, const struct packet *packet);
uint32_t module_window(const struct module_qp *qp);

#endif
