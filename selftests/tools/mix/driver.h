/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Makes rxe answer as hardware drivers do, below the shim. */
#ifndef MIX_DRIVER_H
#define MIX_DRIVER_H

#include "pair.h"

/* As bnxt_re, irdma and qedr do for some QPs. */
void driver_misreport_sq_sig_all(bool misreport);
/* As irdma does: a QP that has been reset cannot go to INIT again. */
void driver_refuse_second_init(void);
/* Has ibv_get_async_event() deliver IBV_EVENT_QP_FATAL, which rxe never raises. */
void driver_report_failure(struct ibv_qp *qp);

#endif
