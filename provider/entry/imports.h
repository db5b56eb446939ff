/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef SB_PROVIDER_IMPORTS_H
#define SB_PROVIDER_IMPORTS_H

#include <stdbool.h>

/*
 * Have every loaded object call @function where it imports @symbol. Returns
 * true if the object whose soname is @witness is among them.
 */
bool sb_imports_redirect(const char *symbol, void *function,
			 const char *witness);

#endif
