/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An application's policy as flags of "run", and as environment variables. */
#ifndef SB_LIB_KNOBS_H
#define SB_LIB_KNOBS_H

#include <infiniband/seqbalancedv.h>

#include "parse.h"

#define KEY_FILE_VARIABLE "SEQBALANCE_KEY_FILE"
/* "PID/fd/N", a file of run's that the shim lengthens when it connects a QP. */
#define WITNESS_VARIABLE "SEQBALANCE_WITNESS"
#define WITNESS_NAME "seqbalance-witness"
#define REPORT_VARIABLE "SEQBALANCE_REPORT"

struct knob {
	const char *flag;
	const char *variable;
	/* In comp_mask. */
	uint64_t bit;
	size_t offset;
	const struct sb_values *values;
	/* Of the setting that the module keeps it in, or 0. */
	int attr;
};

/* Ends with an empty entry. */
extern const struct knob knobs[];

static inline uint32_t *knob_in(const struct knob *knob,
				const struct seqbalancedv_qp_policy *policy)
{
	return (uint32_t *)((char *)policy + knob->offset);
}

static inline unsigned int knob_width(const struct knob *knob)
{
	return knob->values->form == SB_FORM_RANGE ? 2 : 1;
}

/* @name is for the message. */
bool knob_parse(const struct knob *knob, const char *name, const char *word,
		struct seqbalancedv_qp_policy *policy, struct cause *cause);

/*
 * Names each variable that is bad or misspelt, and takes the others. Returns false
 * if one was bad. One that is empty counts as unset.
 */
bool knobs_from_environment(struct seqbalancedv_qp_policy *policy, bool *report,
			    void (*say)(const char *format, ...));
/* Adds what @change sets to @policy. If a value is bad, changes nothing. */
bool knobs_merge(const struct seqbalancedv_qp_policy *change,
		 struct seqbalancedv_qp_policy *policy);

/* The flags that the bits of @mask stand for. */
struct sb_phrase knobs_named(uint64_t mask);

#endif
