// SPDX-License-Identifier: GPL-2.0
/* A QP's life, from its first packet to its end, and clearing up after it. */
#include <linux/delay.h>

#include "base/compat.h"
#include "base/faults.h"
#include "base/packet.h"
#include "lifecycle.h"
#include "tables/app.h"
#include "tables/devices.h"
#include "tables/group.h"
#include "tx/hold.h"
#include "tx/orders.h"
#include "tx/probe.h"
#include "tx/relay.h"
#include "tx/testing.h"

/* rxe tells nobody that a QP is gone, so we look for dead sockets. */
#define COLLECT_INTERVAL (2 * HZ)
/* Behind a queue of a second, a drain may take a few tries. */
#define HOMING_TIME (10 * HZ)

static struct workqueue_struct *workqueue;
static struct kmem_cache *qp_cache;
static LLIST_HEAD(to_free);

static void free_qp(struct sb_qp *qp)
{
	hrtimer_cancel(&qp->timer);
	sock_put(qp->sk);
	kfree(qp->copy);
	put_pid(qp->owner.pid);
	atomic_dec(&sb_qp_peer(qp)->device->qps);
	sb_peer_put(sb_qp_peer(qp));
	kmem_cache_free(qp_cache, qp);
}

static void free_retired(struct work_struct *work)
{
	/* When this returns, QPs that another caller has taken are gone too. */
	static DEFINE_MUTEX(freeing);
	struct sb_qp *qp, *next;

	mutex_lock(&freeing);
	llist_for_each_entry_safe(qp, next, llist_del_all(&to_free),
				  free_link) {
		free_qp(qp);
		cond_resched();
	}
	mutex_unlock(&freeing);
}

static DECLARE_WORK(free_work, free_retired);

/* Stopping the QP's timer may mean waiting, which is for a work item. */
static void grace_period_over(struct rcu_head *rcu)
{
	llist_add(&container_of(rcu, struct sb_qp, rcu)->free_link, &to_free);
	queue_work(workqueue, &free_work);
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
		sb_qp_unpublish(qp);
	else
		sb_group_keep_process(qp);
	spin_unlock_bh(&qp->lock);
	if (retire)
		dispose(qp);
	return retire;
}

/* Forget a QP and send what it holds. Needs RCU; may be repeated. */
void sb_lifecycle_retire(struct sb_qp *qp)
{
	retire_if(qp, NULL);
}

/* A QP that has provably sent nothing needs no drain to begin on another port. */
static void start_on_policy(struct sb_qp *qp)
{
	struct sb_app_policy *policy = sb_app_policy_of(qp);
	struct sb_steering *steering = &qp->requests.gate.steering;
	u16 port = sb_steering_pending(steering);

	if (!policy || !atomic_xchg(&policy->unused, 0) || !port ||
	    qp->config.mode != SEQBALANCE_MODE_BALANCE)
		return;
	sb_steering_start_on(steering, port);
	sb_steering_start_on(&qp->responses.fence.steering, port);
}

static void configure(struct sb_qp *qp)
{
	struct sb_step step;

	sb_hold_begin(qp, &step);
	sb_orders_load(qp, &step);
	start_on_policy(qp);
	sb_hold_end(qp, &step);
}

/* Start to track the QP that sent `skb`. NULL means: leave the packet alone. */
struct sb_qp *sb_lifecycle_create(const struct sk_buff *skb,
				  struct net_device *netdev)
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
	qp->history.sampled_at = jiffies;
	sb_requests_init(&qp->requests, sb_packet_port(skb));
	sb_responses_init(&qp->responses, sb_packet_port(skb));
	qp->peer_port = sb_packet_port(skb);
	sb_hold_init(qp);
	configure(qp);
	if (!sb_qp_publish(qp))
		return qp;

	sb_lifecycle_retire(qp);
	/* The QP's other stream may have come first, on another CPU. */
	qp = sb_qp_by_socket(skb->sk);
	if (qp)
		return qp;
bypass:
	sb_count(device, bypassed_packets);
	return NULL;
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
	sb_probe_recheck();
	sb_group_collect();
	sb_app_collect();
	sb_relay_collect();
	queue_delayed_work(workqueue, to_delayed_work(work), COLLECT_INTERVAL);
}

static DECLARE_DEFERRABLE_WORK(collect_work, collect);

/* Before unloading: wait for every stream to drain back to rxe's own port. */
void sb_lifecycle_send_all_home(void)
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
		sb_lifecycle_retire(qp);
	}
}

/* Free the QPs and peers of a device or namespace that no hook can reach. */
void sb_lifecycle_purge(const struct sb_device *device, const struct net *net)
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
	free_retired(NULL);
	sb_peer_purge(device, net);
}

int sb_lifecycle_init(void)
{
	qp_cache = KMEM_CACHE(sb_qp, SLAB_HWCACHE_ALIGN);
	if (!qp_cache)
		return -ENOMEM;
	workqueue = alloc_workqueue(KBUILD_MODNAME, SB_WQ_PERCPU, 0);
	if (!workqueue) {
		kmem_cache_destroy(qp_cache);
		return -ENOMEM;
	}
	queue_delayed_work(workqueue, &collect_work, COLLECT_INTERVAL);
	return 0;
}

/* Every device has been purged by now. */
void sb_lifecycle_exit(void)
{
	cancel_delayed_work_sync(&collect_work);
	sb_group_purge(&sb_processes);
	sb_relay_purge();
	rcu_barrier();
	destroy_workqueue(workqueue);
	kmem_cache_destroy(qp_cache);
}
