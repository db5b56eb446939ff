/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_HOOKS_H
#define SB_HOOKS_H

int sb_hooks_init(void);
void sb_hooks_exit(void);

#endif
