# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Running programs under the shim.

# shellcheck source=selftests/vm/programs_lib.sh
. "${BASH_SOURCE[0]%/*}/programs_lib.sh"

BUILD_DIR=${TEST_DIR%/*/*}/build
# shellcheck disable=SC2034
SPLITTING=(--split 4 --split-min-bytes 4K)

# The words that make start_with run as another user.
as_user=()

# The two routes into libibverbs. Each takes a command.
preloaded() {
	seqbalance run -- "$@"
}

as_provider() {
	RDMAV_DRIVERS=seqbalance LD_LIBRARY_PATH=$BUILD_DIR/lib "$@"
}

# start_with 'RUN_FLAGS' FLOWS_ARGUMENT...: start_transfer, with a policy.
start_with() {
	# shellcheck disable=SC2206,SC2034
	local launcher=("${as_user[@]}" seqbalance run $1 --)

	start_transfer "${@:2}" 2>"$SCRATCH/said"
}

transfer_with() {
	start_with "$@"
	finish_transfer
}

# expect_said [REGEX]: the shim has printed just that line, or nothing.
# shellcheck disable=SC2120
expect_said() {
	expect_text stderr "$(<"$SCRATCH/said")" "^${1:+seqbalance: $1}\$"
}

# Notes the source port and IPv4 TOS of each RC packet that reaches a host.
watch_wire() {
	nft -f - <<-END
		table inet wire {
			set ports { type inet_service; flags dynamic; }
			set tos { typeof @nh,8,8; flags dynamic; }
			chain rc {
				add @ports { udp sport }
				meta nfproto ipv4 add @tos { @nh,8,8 }
			}
			chain arrivals {
				type filter hook prerouting priority -500;
				udp dport 4791 @th,64,8 < 0x20 jump rc
			}
		}
	END
}

clear_wire() {
	nft 'flush set inet wire ports; flush set inet wire tos'
}

# watching COMMAND...: for a case that must not see an earlier one's packets.
watching() {
	clear_wire
	"$@"
}

# Sets ports and tos to what has been seen since the last call, in order.
read_wire() {
	local text

	text=$(nft list table inet wire)
	clear_wire
	expect_text "packets seen" "$text" 'set ports \{[^}]*= \{([^}]*)'
	read -rd '' -a ports < <(sort -n <<<"${BASH_REMATCH[1]//,/$'\n'}") || true
	tos=
	[[ ! $text =~ set\ tos\ \{[^}]*=\ \{\ ([^}]*)\ \} ]] || tos=${BASH_REMATCH[1]}
	echo "ports: ${ports[*]}; TOS: $tos"
}

# expect_ports 'PORT...'
expect_ports() {
	read_wire
	expect "ports on the wire" "${ports[*]}" = "$1"
}

# expect_ports_within LOW HIGH OPERATOR COUNT
expect_ports_within() {
	read_wire
	expect "lowest port" "${ports[0]}" -ge "$1"
	expect "highest port" "${ports[-1]}" -le "$2"
	expect "distinct ports" "${#ports[@]}" "$3" "$4"
}
