/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef FLOWS_UTIL_H
#define FLOWS_UTIL_H

#include <err.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#include "options.h"

/* For calls that return NULL and set errno. */
static inline void *must_exist(void *result, const char *action)
{
	if (!result)
		err(EXIT_FAILURE, "cannot %s", action);
	return result;
}

/* For verbs, which return an errno value. */
static inline void must_succeed(int error, const char *action)
{
	if (!error)
		return;
	errno = abs(error);
	err(EXIT_FAILURE, "cannot %s", action);
}

static inline void *xcalloc(size_t count, size_t size)
{
	return must_exist(calloc(count, size), "allocate memory");
}

static inline uint64_t clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_S),
				  (long)(ns % NS_PER_S) };
}

/* SplitMix64, so that a seed means the same with every C library. */
static inline uint64_t random_next(uint64_t *state)
{
	uint64_t bits;

	*state += 0x9e3779b97f4a7c15;
	bits = (*state ^ *state >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

#endif
