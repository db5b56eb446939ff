# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=sh disable=SC2154
#
# What "modprobe seqbalance [PARAMETER...]" runs in the guest.

set -e
# shellcheck source=/dev/null
. /run/job/paths

[ ! -d /sys/module/seqbalance ] || exit 0

module=$ROOT/build/kmod-$kernel/seqbalance.ko
depends=$(modinfo -F depends "$module")
IFS=,
for name in $depends; do
	[ -d "/sys/module/$name" ] || modprobe "$name"
done
exec insmod "$module" "$@"
