/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UNIT_H
#define UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Every case has this signature, and none uses cmocka's state. */
#define TEST(name) static void name(void **state __attribute__((unused)))

#endif
