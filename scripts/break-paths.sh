# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Breaking the spines that a QP uses on a two-host fabric. Source it in the guest.

# Both ends of a QP with this label send from this port.
DEAD_LABEL=1
DEAD_PORT=$((0xc000 | DEAD_LABEL))

# spine_towards HOST: which spine carries DEAD_PORT's packets to host 0 or 1.
spine_towards() {
	local route

	route=$(ip -n "leaf$((1 - $1))" route get "10.0.$1.2" from "10.0.$((1 - $1)).2" \
		iif "p$((1 - $1))" ipproto udp sport "$DEAD_PORT" dport 4791)
	route=${route#* dev up}
	echo "${route%% *}"
}

# drop_towards HOST SPINE [NFT-MATCH]: silently, as a broken line card would.
drop_towards() {
	nsenter --net="/run/netns/spine$2" nft "table ip dead {
		chain forward {
			type filter hook forward priority filter
			ip daddr 10.0.$1.2 ${3-} drop
		}
	}"
}

# repair_spines SPINE...
repair_spines() {
	local spine

	for spine; do
		nsenter --net="/run/netns/spine$spine" nft flush ruleset
	done
}

# wait_for_packets [HOST]: until host 1, or HOST, has received 100 more packets.
# shellcheck disable=SC2120
wait_for_packets() {
	local file=/sys/class/net/h${1-1}/statistics/rx_packets wanted

	wanted=$(($(<"$file") + 100))
	until (($(<"$file") >= wanted)); do
		sleep 0.02
	done
}

# Sets forward_spine and return_spine, for break_paths.
find_paths() {
	forward_spine=$(spine_towards 1)
	return_spine=$(spine_towards 0)
}

# break_paths forward|return|both|large
break_paths() {
	local match=''

	[[ $1 != large ]] || match='ip length > 1000'
	[[ $1 == return ]] || drop_towards 1 "$forward_spine" "$match"
	[[ $1 == forward ]] || drop_towards 0 "$return_spine" "$match"
}

repair_paths() {
	repair_spines "$forward_spine" "$return_spine"
}
