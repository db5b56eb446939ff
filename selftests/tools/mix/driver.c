// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "driver.h"

#include <dlfcn.h>
#include <rdma/ib_user_verbs.h>
#include <unistd.h>

static bool misreports, refuses_init;
static __thread const struct ibv_qp *reset;

/* The provider imports this from libibverbs, and finds ours first. */
__attribute__((visibility("default"))) int
ibv_cmd_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		 struct ibv_qp_init_attr *init, void *command, size_t size);

int ibv_cmd_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		     struct ibv_qp_init_attr *init, void *command, size_t size)
{
	typeof(ibv_cmd_query_qp) *real = dlsym(RTLD_NEXT, __func__);
	int error = real(qp, attr, mask, init, command, size);

	if (!error && misreports)
		init->sq_sig_all = !init->sq_sig_all;
	return error;
}

void driver_misreport_sq_sig_all(bool misreport)
{
	misreports = misreport;
}

__attribute__((visibility("default"))) int
ibv_cmd_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		  void *command, size_t size);

int ibv_cmd_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		      void *command, size_t size)
{
	typeof(ibv_cmd_modify_qp) *real = dlsym(RTLD_NEXT, __func__);

	if (refuses_init && mask & IBV_QP_STATE) {
		if (attr->qp_state == IBV_QPS_INIT && qp == reset) {
			reset = NULL;
			return EINVAL;
		}
		reset = attr->qp_state == IBV_QPS_RESET ? qp : NULL;
	}
	return real(qp, attr, mask, command, size);
}

void driver_refuse_second_init(void)
{
	refuses_init = true;
}

void driver_report_failure(struct ibv_qp *qp)
{
	struct ib_uverbs_async_event_desc fatal = {
		.element = (uintptr_t)qp,
		.event_type = IBV_EVENT_QP_FATAL,
	};
	int kernel = qp->context->async_fd, ends[2];
	struct ibv_async_event event;

	check(!pipe(ends) && write(ends[1], &fatal, sizeof(fatal)) > 0,
	      "cannot make an event");
	qp->context->async_fd = ends[0];
	check(!ibv_get_async_event(qp->context, &event), "no event");
	qp->context->async_fd = kernel;
	/* Unacknowledged, since the kernel has not counted it. */
	close(ends[0]);
	close(ends[1]);
}
