/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef SEQBALANCE_VERSION_H
#define SEQBALANCE_VERSION_H

/* The Makefile reads this line, and holds debian/changelog to it. */
#define SEQBALANCE_VERSION "0.1.0"

#endif
