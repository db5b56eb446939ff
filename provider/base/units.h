/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef SB_PROVIDER_UNITS_H
#define SB_PROVIDER_UNITS_H

#include <stdint.h>
#include <sys/param.h>

#define KIB UINT64_C(1024)
#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

#endif
