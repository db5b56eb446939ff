/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_NETLINK_FAMILY_H
#define SB_NETLINK_FAMILY_H

int sb_netlink_init(void);
void sb_netlink_exit(void);

#endif
