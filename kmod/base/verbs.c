// SPDX-License-Identifier: GPL-2.0
/* What the RDMA core knows of a QP. */
#include <linux/cred.h>
#include <linux/nsproxy.h>
#include <rdma/restrack.h>

#include "base/verbs.h"

static u64 net_cookie_of(struct task_struct *task)
{
	u64 cookie;

	task_lock(task);
	cookie = task->nsproxy ? task->nsproxy->net_ns->net_cookie : 0;
	task_unlock(task);
	return cookie;
}

static void get_owner(struct rdma_restrack_entry *entry, struct sb_owner *owner)
{
	struct task_struct *task = entry->task;

	if (rdma_is_kernel_res(entry)) {
		owner->kernel = true;
		strscpy(owner->comm, entry->kern_name ?: "",
			sizeof(owner->comm));
	} else if (task) {
		owner->uid = task_cred_xxx(task, euid);
		rcu_read_lock();
		/* People know a process by its first thread's name. */
		if (pid_alive(task))
			task = task->group_leader;
		owner->pid = get_task_pid(task, PIDTYPE_TGID);
		get_task_comm(owner->comm, task);
		/* The thread that made the QP may have exited. */
		task = pid_task(owner->pid, PIDTYPE_TGID) ?: task;
		owner->net = net_cookie_of(entry->task) ?: net_cookie_of(task);
		rcu_read_unlock();
	}
}

/*
 * Call with sb_devices_mutex or sb_app_mutex held, and put owner->pid
 * afterwards. Without `attr`, any type of QP will do.
 */
int sb_verbs_query(const struct sb_device *device, u32 qpn,
		   struct ib_qp_attr *attr, struct sb_owner *owner)
{
	struct rdma_restrack_entry *entry;
	struct ib_qp_init_attr init_attr;
	struct ib_qp *ibqp;
	int err = -EINVAL;

	entry = rdma_restrack_get_byid(device->ibdev, RDMA_RESTRACK_QP, qpn);
	if (IS_ERR(entry))
		return PTR_ERR(entry);
	ibqp = container_of(entry, struct ib_qp, res);
	if (!attr)
		err = 0;
	else if (ibqp->qp_type == IB_QPT_RC)
		err = ib_query_qp(ibqp, attr,
				  IB_QP_STATE | IB_QP_AV | IB_QP_DEST_QPN |
					  IB_QP_RQ_PSN | IB_QP_SQ_PSN |
					  IB_QP_PATH_MTU | IB_QP_TIMEOUT,
				  &init_attr);
	get_owner(entry, owner);
	/* At once, because the reference blocks the QP's destruction. */
	rdma_restrack_put(entry);
	return err;
}

/* Does the QP exist, and is it that process's? Call likewise. */
bool sb_verbs_owns(const struct sb_device *device, u32 qpn,
		   const struct pid *pid)
{
	struct sb_owner owner = {};
	bool owns =
		!sb_verbs_query(device, qpn, NULL, &owner) && owner.pid == pid;

	put_pid(owner.pid);
	return owns;
}

/* Where the QP is in memory, or 0: for comparing only. Call likewise. */
unsigned long sb_verbs_address(const struct sb_device *device, u32 qpn)
{
	struct rdma_restrack_entry *entry =
		rdma_restrack_get_byid(device->ibdev, RDMA_RESTRACK_QP, qpn);

	if (IS_ERR(entry))
		return 0;
	rdma_restrack_put(entry);
	return (unsigned long)container_of(entry, struct ib_qp, res);
}
