/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef FUZZ_H
#define FUZZ_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool promise, const char *otherwise)
{
	if (promise)
		return;
	fprintf(stderr, "broken promise: %s\n", otherwise);
	abort();
}

#endif
