// SPDX-License-Identifier: GPL-2.0
/* The tables of QPs. Readers use RCU. */
#include "tables/qp.h"

DEFINE_XARRAY_FLAGS(sb_qps, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_BH);
struct rhashtable sb_qps_by_socket;
static struct rhashtable by_verbs, by_local;

static u32 hash_name(const void *data, u32 len, u32 seed)
{
	const struct sb_qp_name *name = data;

	return jhash_2words(hash32_ptr(name->peer), hash_long(name->key, 32),
			    seed);
}

static int compare_name(struct rhashtable_compare_arg *arg, const void *object)
{
	const struct sb_qp_name *a = arg->key, *b = object;

	return a->key != READ_ONCE(b->key) || a->peer != b->peer;
}

static const struct rhashtable_params name_params = {
	.key_len = offsetofend(struct sb_qp_name, key),
	.head_offset = offsetof(struct sb_qp_name, node),
	.hashfn = hash_name,
	.obj_cmpfn = compare_name,
	.automatic_shrinking = true,
};

static struct sb_qp_name *name_find(struct rhashtable *table,
				    struct sb_qp_name name)
{
	return rhashtable_lookup(table, &name, name_params);
}

/* A name is only reused once its bearer has been destroyed. */
static int name_claim(struct rhashtable *table, struct sb_qp_name *name)
{
	struct sb_qp_name *old = name_find(table, *name);

	if (old == name)
		return 0;
	if (old)
		rhashtable_remove_fast(table, &old->node, name_params);
	return rhashtable_lookup_insert_fast(table, &name->node, name_params);
}

static struct sb_qp *if_alive(struct sb_qp *qp)
{
	return sb_qp_alive(qp) ? qp : NULL;
}

struct sb_qp *sb_qp_by_local(struct sb_peer *peer, u32 qpn)
{
	struct sb_qp_name wanted = { .peer = peer, .key = 0 }, *name;

	wanted.qpn = qpn;
	name = name_find(&by_local, wanted);
	return name ? if_alive(container_of(name, struct sb_qp, local)) : NULL;
}

static struct sb_qp *by_socket_data(struct sb_peer *peer, unsigned long data)
{
	struct sb_qp_name *name =
		name_find(&by_verbs,
			  (struct sb_qp_name){ .peer = peer, .key = data });

	return name && data ?
		       if_alive(container_of(name, struct sb_qp, verbs)) :
		       NULL;
}

/*
 * The QP with this local number, paired or not. Several QPs may lead to one
 * remote number, so only the socket can tell. Its sk_user_data is the QP's
 * address or, in some releases from Linux 6.10 on, its number. Needs RCU, and a
 * mutex as sb_verbs_query() does.
 */
struct sb_qp *sb_qp_by_verbs(struct sb_peer *peer, u32 qpn, u32 remote_qpn)
{
	struct sb_qp *qp =
		by_socket_data(peer, sb_verbs_address(peer->device, qpn)) ?:
			by_socket_data(peer, qpn);

	return qp && qp->remote_qpn == remote_qpn ? qp : NULL;
}

void sb_qp_unpublish(struct sb_qp *qp)
{
	lockdep_assert_held(&qp->lock);
	qp->retired = true;
	rhashtable_remove_fast(&sb_qps_by_socket, &qp->by_socket,
			       sb_qp_socket_params);
	rhashtable_remove_fast(&by_verbs, &qp->verbs.node, name_params);
	rhashtable_remove_fast(&by_local, &qp->local.node, name_params);
}

int sb_qp_publish(struct sb_qp *qp)
{
	int err;
	u32 id;

	spin_lock_bh(&qp->lock);
	xa_lock(&sb_qps);
	err = __xa_alloc(&sb_qps, &id, qp, XA_LIMIT(1, SB_MAX_QPS),
			 SB_GFP_PACKET);
	xa_unlock(&sb_qps);
	if (!err) {
		qp->id = id;
		err = rhashtable_lookup_insert_fast(&sb_qps_by_socket,
						    &qp->by_socket,
						    sb_qp_socket_params);
	}
	if (!err)
		err = name_claim(&by_verbs, &qp->verbs);
	spin_unlock_bh(&qp->lock);
	return err;
}

/* Tell a QP its own number, so that incoming packets find it. Needs RCU. */
void sb_qp_pair(struct sb_qp *qp, u32 qpn, const struct ib_qp_attr *attr,
		const struct sb_owner *owner)
{
	spin_lock_bh(&qp->lock);
	/* Only once: the creator may exit later, or change its user. */
	if (!qp->retired && !qp->local.qpn) {
		WRITE_ONCE(qp->local.qpn, qpn);
		put_pid(qp->owner.pid);
		qp->owner = *owner;
		get_pid(owner->pid);
		/* Now we know for sure which policy is its own. */
		qp->config_generation--;
	}
	if (!qp->retired && qp->local.qpn == qpn) {
		name_claim(&by_local, &qp->local);
		qp->requests.gate.order.mtu =
			max(ib_mtu_enum_to_int(attr->path_mtu), 0);
		/* A timeout of 0 is for ever. */
		qp->timeout_ns = attr->timeout && attr->timeout < 20 ?
					 4096U << attr->timeout :
					 SB_LONGEST_NS;
	}
	spin_unlock_bh(&qp->lock);
}

int sb_qp_init(void)
{
	int err = rhashtable_init(&sb_qps_by_socket, &sb_qp_socket_params);

	if (err)
		return err;
	err = rhashtable_init(&by_verbs, &name_params);
	if (err)
		goto destroy_by_socket;
	err = rhashtable_init(&by_local, &name_params);
	if (err)
		goto destroy_by_verbs;
	return 0;

destroy_by_verbs:
	rhashtable_destroy(&by_verbs);
destroy_by_socket:
	rhashtable_destroy(&sb_qps_by_socket);
	return err;
}

void sb_qp_exit(void)
{
	rhashtable_destroy(&by_local);
	rhashtable_destroy(&by_verbs);
	rhashtable_destroy(&sb_qps_by_socket);
}
