// SPDX-License-Identifier: GPL-2.0
/* The tables of QPs, and a QP's life from its first packet to its end. */
#include <linux/delay.h>

#include "app.h"
#include "hold.h"
#include "packet.h"
#include "stats.h"
#include "testing.h"

/* rxe tells nobody that a QP is gone, so we look for dead sockets. */
#define COLLECT_INTERVAL (2 * HZ)
/* Behind a queue of a second, a drain may take a few tries. */
#define HOMING_TIME (10 * HZ)

DEFINE_XARRAY_FLAGS(sb_qps, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_BH);
struct rhashtable sb_qps_by_socket;
struct workqueue_struct *sb_workqueue;
static struct rhashtable by_verbs, by_local;
static struct kmem_cache *qp_cache;
static LLIST_HEAD(doomed);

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

static void free_qp(struct sb_qp *qp)
{
	hrtimer_cancel(&qp->timer);
	sock_put(qp->sk);
	kfree(qp->copy);
	kfree(qp->own_settings);
	put_pid(qp->owner.pid);
	atomic_dec(&sb_qp_peer(qp)->device->qps);
	sb_peer_put(sb_qp_peer(qp));
	kmem_cache_free(qp_cache, qp);
}

static void free_doomed(struct work_struct *work)
{
	/* When this returns, QPs that another caller has taken are gone too. */
	static DEFINE_MUTEX(freeing);
	struct sb_qp *qp, *next;

	mutex_lock(&freeing);
	llist_for_each_entry_safe(qp, next, llist_del_all(&doomed), doomed) {
		free_qp(qp);
		cond_resched();
	}
	mutex_unlock(&freeing);
}

static DECLARE_WORK(free_work, free_doomed);

/* Stopping the QP's timer may mean waiting, which is for a work item. */
static void grace_period_over(struct rcu_head *rcu)
{
	llist_add(&container_of(rcu, struct sb_qp, rcu)->doomed, &doomed);
	queue_work(sb_workqueue, &free_work);
}

static void unpublish(struct sb_qp *qp)
{
	lockdep_assert_held(&qp->lock);
	qp->retired = true;
	rhashtable_remove_fast(&sb_qps_by_socket, &qp->by_socket,
			       sb_qp_socket_params);
	rhashtable_remove_fast(&by_verbs, &qp->verbs.node, name_params);
	rhashtable_remove_fast(&by_local, &qp->local.node, name_params);
}

static void dispose(struct sb_qp *qp)
{
	sb_hold_release(qp);
	if (qp->id)
		xa_erase_bh(&sb_qps, qp->id);
	call_rcu(&qp->rcu, grace_period_over);
}

/* One critical section, so that no packet comes between test and action. */
static bool retire_if(struct sb_qp *qp, bool (*condition)(struct sb_qp *qp))
{
	bool retire;

	spin_lock_bh(&qp->lock);
	retire = !qp->retired && (!condition || condition(qp));
	if (retire)
		unpublish(qp);
	spin_unlock_bh(&qp->lock);
	if (retire)
		dispose(qp);
	return retire;
}

/* Forget a QP and send what it holds. Needs RCU; may be repeated. */
void sb_qp_retire(struct sb_qp *qp)
{
	retire_if(qp, NULL);
}

static int publish(struct sb_qp *qp)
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

static void configure(struct sb_qp *qp)
{
	struct sb_step step;

	sb_hold_begin(qp, &step);
	sb_hold_load_config(qp, &step);
	sb_app_start(qp);
	sb_hold_end(qp, &step);
}

/* Start to track the QP that sent `skb`. NULL means: leave the packet alone. */
struct sb_qp *sb_qp_create(const struct sk_buff *skb, struct net_device *netdev)
{
	struct sb_device *device;
	struct sb_config config;
	struct sb_peer_key key;
	struct sb_peer *peer;
	struct sb_qp *qp;

	if (READ_ONCE(sb_unloading))
		return NULL;
	device = sb_device_of(netdev);
	if (!device ||
	    atomic_read(&sb_qps_by_socket.nelems) >= sb_testing_max_qps())
		goto bypass;

	sb_peer_key_of(&key, skb, netdev, true);
	sb_config_get(&config, device, &key.remote, sb_packet_tos(skb), NULL);
	peer = sb_peer_get(&key, device, config.seed);
	if (!peer)
		goto bypass;
	qp = sb_may_fail(kmem_cache_zalloc(qp_cache, SB_GFP_PACKET));
	if (!qp) {
		sb_peer_put(peer);
		goto bypass;
	}

	atomic_inc(&device->qps);
	sock_hold(skb->sk);
	qp->sk = skb->sk;
	qp->verbs.peer = peer;
	qp->verbs.key = (unsigned long)skb->sk->sk_user_data;
	qp->remote_qpn = sb_bth_qpn(sb_packet_bth(skb));
	qp->local.peer = peer;
	qp->tos = sb_packet_tos(skb);
	spin_lock_init(&qp->lock);
	qp->history.meter.since = jiffies;
	sb_requests_init(&qp->requests, sb_packet_port(skb));
	sb_responses_init(&qp->responses, sb_packet_port(skb));
	qp->peer_port = sb_packet_port(skb);
	sb_hold_init(qp);
	configure(qp);
	if (!publish(qp))
		return qp;

	sb_qp_retire(qp);
	/* The QP's other stream may have come first, on another CPU. */
	qp = sb_qp_by_socket(skb->sk);
	if (qp)
		return qp;
bypass:
	sb_count(device, bypassed_packets);
	return NULL;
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
		qp->requests.order.mtu =
			max(ib_mtu_enum_to_int(attr->path_mtu), 0);
		/* A timeout of 0 is for ever. */
		qp->timeout_ns = attr->timeout && attr->timeout < 20 ?
					 4096U << attr->timeout :
					 SB_LONGEST_NS;
	}
	spin_unlock_bh(&qp->lock);
}

static void visit_qps(void (*visit)(struct sb_qp *qp, void *data), void *data)
{
	unsigned long id = 0;
	struct sb_qp *qp;

	do {
		rcu_read_lock();
		qp = xa_find_after(&sb_qps, &id, SB_MAX_QPS, XA_PRESENT);
		if (qp)
			visit(qp, data);
		rcu_read_unlock();
		cond_resched();
	} while (qp);
}

/* Retire a QP that is dead, or safe to leave to rxe when unloading. */
static void collect_qp(struct sb_qp *qp, void *data)
{
	unsigned int *remaining = data;

	if (READ_ONCE(sb_unloading))
		sb_hold_go_home(qp);
	if (!retire_if(qp, sb_qp_alive(qp) ? sb_hold_dispensable : NULL))
		++*remaining;
}

static unsigned int collect_qps(void)
{
	unsigned int remaining = 0;

	visit_qps(collect_qp, &remaining);
	return remaining;
}

static void collect(struct work_struct *work)
{
	collect_qps();
	sb_peer_collect();
	sb_app_collect();
	queue_delayed_work(sb_workqueue, to_delayed_work(work),
			   COLLECT_INTERVAL);
}

static DECLARE_DEFERRABLE_WORK(collect_work, collect);

/* Before unloading: wait for every stream to drain back to rxe's own port. */
void sb_qp_send_all_home(void)
{
	unsigned long deadline = jiffies + HOMING_TIME;
	unsigned int remaining;

	sb_config_unloading();
	synchronize_net();
	while ((remaining = collect_qps()) && time_is_after_jiffies(deadline))
		fsleep(5 * USEC_PER_MSEC);
	if (remaining)
		pr_warn(KBUILD_MODNAME
			": %u QPs could not be drained before unloading\n",
			remaining);
}

struct purge {
	const struct sb_device *device;
	const struct net *net;
	bool found;
};

static void purge_qp(struct sb_qp *qp, void *data)
{
	struct purge *purge = data;

	if (sb_peer_within(sb_qp_peer(qp), purge->device, purge->net)) {
		purge->found = true;
		sb_qp_retire(qp);
	}
}

/* Free the QPs and peers of a device or namespace that no hook can reach. */
void sb_qp_purge(const struct sb_device *device, const struct net *net)
{
	struct purge purge = { .device = device, .net = net };

	if (!sb_peer_any_within(device, net))
		return;

	/* A QP that another CPU is retiring soon drops out of sight. */
	do {
		purge.found = false;
		visit_qps(purge_qp, &purge);
	} while (purge.found);
	/* That CPU queues the freeing before it leaves RCU. */
	synchronize_rcu();
	rcu_barrier();
	/* A flush would miss a work item that is pending but not yet queued. */
	free_doomed(NULL);
	sb_peer_purge(device, net);
}

int sb_qp_init(void)
{
	int err = -ENOMEM;

	/* With its share of the tables, a QP stays under 1 KiB. */
	BUILD_BUG_ON(!IS_ENABLED(CONFIG_DEBUG_SPINLOCK) &&
		     !IS_ENABLED(CONFIG_SEQBALANCE_TEST) &&
		     sizeof(struct sb_qp) > 896);
	qp_cache = KMEM_CACHE(sb_qp, SLAB_HWCACHE_ALIGN);
	if (!qp_cache)
		return err;
	sb_workqueue = alloc_workqueue(KBUILD_MODNAME, 0, 0);
	if (!sb_workqueue)
		goto destroy_cache;
	err = rhashtable_init(&sb_qps_by_socket, &sb_qp_socket_params);
	if (err)
		goto destroy_workqueue;
	err = rhashtable_init(&by_verbs, &name_params);
	if (err)
		goto destroy_by_socket;
	err = rhashtable_init(&by_local, &name_params);
	if (err)
		goto destroy_by_verbs;

	queue_delayed_work(sb_workqueue, &collect_work, COLLECT_INTERVAL);
	return 0;

destroy_by_verbs:
	rhashtable_destroy(&by_verbs);
destroy_by_socket:
	rhashtable_destroy(&sb_qps_by_socket);
destroy_workqueue:
	destroy_workqueue(sb_workqueue);
destroy_cache:
	kmem_cache_destroy(qp_cache);
	return err;
}

/* Every device has been purged by now. */
void sb_qp_exit(void)
{
	cancel_delayed_work_sync(&collect_work);
	rcu_barrier();
	destroy_workqueue(sb_workqueue);
	rhashtable_destroy(&by_local);
	rhashtable_destroy(&by_verbs);
	rhashtable_destroy(&sb_qps_by_socket);
	kmem_cache_destroy(qp_cache);
}
