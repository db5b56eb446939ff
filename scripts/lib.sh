# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034
#
# What the scripts that run on the host share.

ROOT=$(realpath "${BASH_SOURCE[0]%/*}/..")
CACHE=$(realpath -m \
	"${SEQBALANCE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/seqbalance}")
ALL_KERNELS="6.12 6.1"

# Debian keeps depmod and modprobe off a normal user's PATH.
PATH+=:/usr/sbin:/sbin

say() {
	echo "${0##*/}: $*" >&2
}

die() {
	say "$@"
	exit 2
}

# Prints 12 on Debian 12, and nothing on other systems.
debian_version() {
	! grep -qsx ID=debian /etc/os-release ||
		sed -n 's/^VERSION_ID="\(.*\)"/\1/p' /etc/os-release
}

# Prints the calling script's opening comment.
usage() {
	sed -n '4,/^$/s/^# \?//p' "$0"
}
