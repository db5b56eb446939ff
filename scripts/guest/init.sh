# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154
#
# The guest's second stage and its process 1: runs the command, reports its
# status and ends the guest. Any other failure panics the kernel.

set -e
# shellcheck source=/dev/null
. /run/job/paths
mapfile -d '' command </run/job/command

export PATH=$ROOT/build/bin:/usr/sbin:/usr/bin:/sbin:/bin
export HOME=/tmp LANG=C TERM=$term
export LAB_GUEST=$kernel
[[ $long != 1 ]] || export LAB_LONG=1
[[ -z $seed ]] || export SEED=$seed
export LAB_KO=$ROOT/build/kmod-$kernel/seqbalance.ko
export LAB_TEST_KO=$ROOT/build/kmod-$kernel-test/seqbalance.ko
export KTAP_HELPERS=$source_dir/tools/testing/selftests/kselftest/ktap_helpers.sh

# The cached module index cannot know our build, so a rule stands in for it.
teach_modprobe() {
	mkdir /run/modprobe.d
	# shellcheck disable=SC2016
	echo 'install seqbalance sh /run/job/load.sh $CMDLINE_OPTS' \
		>/run/modprobe.d/seqbalance.conf
}

run_on_terminal() {
	stty -F /dev/hvc0 rows "$rows" cols "$columns"
	setsid --ctty --wait "${command[@]}" <>/dev/hvc0 >&0 2>&0
}

# A port can be opened only once, which would break "echo >/dev/stderr", so
# the command gets pipes.
run_on_pipes() {
	local out_relay err_relay status=0 pid

	mkfifo /run/stdout /run/stderr
	cat /run/stdout >"${ports[1]}" &
	out_relay=$!
	cat /run/stderr >"${ports[2]}" &
	err_relay=$!
	setsid --wait "${command[@]}" </dev/null >/run/stdout 2>/run/stderr ||
		status=$?

	# What the command left running would keep the pipes open.
	for pid in /proc/[0-9]*; do
		case ${pid##*/} in
		1 | "$out_relay" | "$err_relay") ;;
		*) kill -KILL "${pid##*/}" 2>/dev/null ;;
		esac
	done
	wait "$out_relay" "$err_relay"
	return "$status"
}

# kmemleak reports an object once it is 5 s old and two scans found it unchanged.
# It says so on the console, where scripts/vm looks. It also turns itself off
# when short of memory, and then these writes fail.
scan_for_leaks() {
	local kmemleak=/sys/kernel/debug/kmemleak

	[[ ! -d /sys/module/seqbalance ]] || rmmod seqbalance
	echo scan >$kmemleak
	sleep 5
	echo scan >$kmemleak
	cat $kmemleak >"${ports[2]}"
}

teach_modprobe
modprobe -a rdma_rxe rdma_ucm
ip link set lo up
ulimit -l unlimited
echo 7 >/proc/sys/kernel/printk
cd "$ROOT"

# Status, stdout and stderr. The driver adds them in the background.
until ports=(/dev/vport*p[123]) && ((${#ports[@]} == 3)); do
	sleep 0.01
done

status=0
if ((tty)); then
	run_on_terminal || status=$?
else
	run_on_pipes || status=$?
fi
[[ $kernel != debug ]] || scan_for_leaks
echo "$status" >"${ports[0]}"
# QEMU exits at a reboot, and unlike powering off, that needs no ACPI.
echo b >/proc/sysrq-trigger
sleep infinity
