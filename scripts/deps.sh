#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: scripts/deps.sh build|lab|test|sim|bench|debug|fuzz|package|lint...
#
# Installs the missing packages of each group on Debian 12 or 13. On any
# other system it lists them and fails. No group pulls in a kernel.

set -euo pipefail
. "$(dirname "$0")/lib.sh"

DEBIAN=$(debian_version)
LIBELF=libelf1
[[ $DEBIAN != 13 ]] || LIBELF=libelf1t64

declare -A groups=(
	[build]="gcc gcc-12 libc6-dev make binutils pkg-config $LIBELF kmod
		 xz-utils zstd cpio busybox-static libibverbs-dev libjson-c-dev
		 libcmocka-dev zlib1g-dev libnl-genl-3-dev libkmod-dev
		 libsodium-dev librdmacm-dev"
	[lab]="qemu-system-x86 busybox-static cpio kmod xz-utils zstd iproute2
	       procps ethtool rdma-core ibverbs-providers ibverbs-utils perftest"
	[test]="jq nftables tcpdump iputils-ping python3 python3-scapy
		rdmacm-utils ucx-utils libfabric-bin fio python3-pyverbs
		python3-yaml python3-jsonschema"
	[bench]="jq nftables iperf3 python3 python3-matplotlib ucx-utils
		 libfabric-bin netpipe-openmpi"
	[sim]="g++ libns3-dev python3 python3-matplotlib"
	[debug]="flex bison bc perl libelf-dev"
	[fuzz]="clang libclang-rt-dev"
	[package]="git build-essential dpkg-dev debhelper dh-dkms lintian ccache"
	[lint]="git perl clang-format clang-tidy shellcheck sparse mypy
		python3-yaml python3-jsonschema"
)

missing_packages() {
	local installed package

	installed=$(dpkg-query -W -f '${db:Status-Status}:${Package} ' \
		2>/dev/null) || true
	for package; do
		[[ " $installed" == *" installed:$package "* ]] ||
			echo "$package"
	done | sort -u
}

apt_get() {
	local sudo=()

	((EUID == 0)) || sudo=(sudo)
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get -q -o DPkg::Lock::Timeout=300 "$@" >&2
}

(($#)) || die "$(usage)"
wanted=()
for group; do
	[[ -v groups[$group] ]] || die "no group '$group'; try: ${!groups[*]}"
	read -rd '' -a packages <<<"${groups[$group]}" || true
	wanted+=("${packages[@]}")
done

mapfile -t missing < <(missing_packages "${wanted[@]}")
if [[ $DEBIAN != 1[23] ]]; then
	((${#missing[@]} == 0)) ||
		die "install these Debian 12 packages or their equivalents," \
			"then run make with DEPS=: ${missing[*]}"
	exit 0
fi

# kernel.sh downloads through apt's lists, which container images leave out.
# shellcheck disable=SC2016
lists=$(apt-get indextargets --format '$(FILENAME)' 'Identifier: Packages')
[[ ${#missing[@]} -gt 0 || -z $lists ]] || exit 0

say "installing: ${missing[*]:-package lists}"
apt_get update
apt_get install -y --no-install-recommends "${missing[@]}"
