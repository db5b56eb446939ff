// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "census.h"

#include <glob.h>
#include <limits.h>
#include <string.h>

#include "peers.h"

#define RDMA_CLASS "/sys/class/infiniband/"
#define RDMA_COUNTERS "/ports/1/hw_counters/"

/* Each value starts at zero, so that its time series exists before it rises. */
static void start_tally(struct json_object *owner, const char *key,
			const struct sb_name *names)
{
	for (; names->name; names++)
		put_number(child_object(owner, key), names->name, 0);
}

static void start_tallies(struct json_object *owner)
{
	start_tally(owner, "qps_by_status", status_names);
	start_tally(owner, "senders_by_limit", limit_names);
	start_tally(owner, "peers_by_feedback", feedback_names);
	start_tally(owner, "paths_by_state", path_state_names);
}

static void tally(struct json_object *census, const char *dev_name,
		  const char *key, const char *value)
{
	struct json_object *device;

	add_number(get(census, key), value, 1);
	for (size_t i = 0; (device = item_at(get(census, "device"), i)); i++)
		if (text_is(device, "name", dev_name))
			add_number(get(device, key), value, 1);
}

static void tally_qp(struct json_object *qp, void *census)
{
	tally(census, get_text(qp, "dev_name"), "qps_by_status",
	      get_text(qp, "status"));
	if (get(qp, "limited_by"))
		tally(census, get_text(qp, "dev_name"), "senders_by_limit",
		      get_text(qp, "limited_by"));
}

static void tally_peer(struct json_object *census, struct json_object *peer)
{
	const char *dev_name = get_text(peer, "dev_name");
	struct json_object *path;

	tally(census, dev_name, "peers_by_feedback",
	      get_text(peer, "feedback"));
	for (size_t i = 0; (path = item_at(get(peer, "path"), i)); i++) {
		tally(census, dev_name, "paths_by_state",
		      get_text(path, "state"));
		if (path_is_faulty(path))
			add_number(child_object(peer, "faults"),
				   get_text(path, "state"), 1);
	}
	json_object_object_del(peer, "path");
	if (get(peer, "faults"))
		json_object_array_add(get(census, "peers_with_faults"),
				      json_object_get(peer));
	if (!peer_gives_feedback(peer))
		json_object_array_add(get(census, "peers_without_feedback"),
				      json_object_get(peer));
}

struct json_object *census_take(void)
{
	struct json_object *census = must(json_object_new_object());
	struct json_object *peers, *item;
	const struct args all = {};

	json_object_object_add(census, "device", module_devices(&all));
	for (size_t i = 0; (item = item_at(get(census, "device"), i)); i++)
		start_tallies(item);
	start_tallies(census);
	child_array(census, "peers_without_feedback");
	child_array(census, "peers_with_faults");

	peers = peers_load(&all, tally_qp, census);
	for (size_t i = 0; (item = item_at(peers, i)); i++)
		tally_peer(census, item);
	json_object_put(peers);
	return census;
}

/* The device may go at any moment, and its counter is then left out. */
static void read_rxe_counter(struct json_object *device, const char *name)
{
	char path[PATH_MAX], text[32];
	FILE *file;

	snprintf(path, sizeof(path), RDMA_CLASS "%s" RDMA_COUNTERS "%s",
		 get_text(device, "name"), name);
	file = fopen(path, "r");
	if (!file)
		return;
	if (fgets(text, sizeof(text), file))
		put_number(child_object(device, "counter"), name,
			   strtoull(text, NULL, 10));
	fclose(file);
}

struct json_object *census_rxe(void)
{
	struct json_object *devices = must(json_object_new_array());
	glob_t found = {};

	/* No other driver has a counter of this name. */
	glob(RDMA_CLASS "*" RDMA_COUNTERS "completer_retry_err", GLOB_PERIOD,
	     NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct json_object *device = must(json_object_new_object());
		char *name = found.gl_pathv[i] + strlen(RDMA_CLASS);

		*strchrnul(name, '/') = '\0';
		put_text(device, "name", name);
		read_rxe_counter(device, "out_of_seq_request");
		read_rxe_counter(device, "duplicate_request");
		read_rxe_counter(device, "completer_retry_err");
		json_object_array_add(devices, device);
	}
	globfree(&found);
	return devices;
}
