// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A program that knows nothing of the shim, and is not linked to libibverbs. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pair.h"

#define EXIT_USAGE 2
#define THREADS 4
#define ROUNDS 3

static const char usage[] =
	"Usage: late_verbs write|threads|fork|ops [WRITES]\n"
	"\n"
	"  write    connect, WRITE, and print the QP's source port\n"
	"  threads  do so again and again in several threads\n"
	"  fork     do so in a parent and, on devices of their own, its children\n"
	"  ops      also print the libraries behind some of a context's ops\n";

static unsigned long writes = 1;

static void write_some(struct pair *pair)
{
	for (unsigned long i = 0; i < writes; i++)
		pair_write(pair);
}

static void write_on_new_qp(const struct host hosts[2])
{
	struct pair pair;

	pair_create(&pair, hosts);
	pair_connect(&pair);
	write_some(&pair);
	dprintf(STDOUT_FILENO, "%u\n",
		ibv_flow_label_to_udp_sport(pair_route(&pair).flow_label));
	pair_destroy(&pair);
}

static void open_and_write(void)
{
	struct host hosts[2];

	hosts_open(hosts);
	write_on_new_qp(hosts);
	hosts_close(hosts);
}

static void *use_shared_and_own_devices(void *shared)
{
	for (int i = 0; i < ROUNDS; i++)
		write_on_new_qp(shared);
	open_and_write();
	return NULL;
}

static void run_threads(struct host hosts[2])
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		require(!pthread_create(&threads[i], NULL,
					use_shared_and_own_devices, hosts));
	for (int i = 0; i < THREADS; i++)
		require(!pthread_join(threads[i], NULL));
}

static void write_in_child(void)
{
	pid_t child = fork();
	int status;

	require(child >= 0);
	if (!child) {
		open_and_write();
		exit(EXIT_SUCCESS);
	}
	require(waitpid(child, &status, 0) == child && !status);
}

/* The parent's connection must outlive each child's exit. */
static void run_children(const struct host hosts[2])
{
	struct pair pair;

	pair_create(&pair, hosts);
	pair_connect(&pair);
	for (int i = 0; i < ROUNDS; i++) {
		pair_write(&pair);
		write_in_child();
	}
	write_some(&pair);
	pair_destroy(&pair);
}

static void print_library(const char *name, void *function)
{
	Dl_info info;

	require(dladdr(function, &info));
	printf("%s %s\n", name, info.dli_fname);
}

static void print_ops(const struct host hosts[2])
{
	const struct ibv_context_ops *ops = &hosts[0].context->ops;

	write_on_new_qp(hosts);
	print_library("modify_qp", ops->_compat_modify_qp);
	print_library("post_send", ops->post_send);
	print_library("post_recv", ops->post_recv);
	print_library("poll_cq", ops->poll_cq);
}

int main(int argc, char **argv)
{
	const char *action = argc > 1 ? argv[1] : "";
	struct host hosts[2];

	if (argc > 2)
		writes = strtoul(argv[2], NULL, 10);
	verbs_load();
	hosts_open(hosts);
	if (!strcmp(action, "write"))
		write_on_new_qp(hosts);
	else if (!strcmp(action, "threads"))
		run_threads(hosts);
	else if (!strcmp(action, "fork"))
		run_children(hosts);
	else if (!strcmp(action, "ops"))
		print_ops(hosts);
	else
		errx(EXIT_USAGE, "%s", usage);
	hosts_close(hosts);
	return EXIT_SUCCESS;
}
