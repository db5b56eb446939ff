# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# A leaf-spine fabric for soft-RoCE. Source this in the guest (scripts/vm).
#
#   host K          leaf L                        spine S
#   hK ------------ pK         upS -------------- downL
#   10.0.K.2        10.0.K.1   10.(L+1).S.1       10.(L+1).S.2
#   fd00:K::2       fd00:K::1  fd0(L+1):S::1      fd0(L+1):S::2
#
# Each switch is a namespace: leaf0, leaf1, spine0 and so on. rxe routes only in
# the initial namespace, so all hosts live there, host K as device rK, and
# policy rules push their traffic onto the wire. The first half of the hosts
# hang off leaf0.
#
# Starting a process is slow under emulation, hence the batches and builtins.

if [[ -z ${LAB_GUEST-} ]]; then
	echo "fabric.sh rewires the network; run it under scripts/vm" >&2
	return 1
fi

# shellcheck source=scripts/fabric_counters.sh
. "${BASH_SOURCE[0]%fabric.sh}fabric_counters.sh" || return

# Room for a path MTU of 4096 under IPv6, a VLAN tag and RoCE's headers.
FABRIC_MTU=4200

FABRIC_CLOCK_KO=${BASH_SOURCE[0]%fabric.sh}../build/clock/fast_cpu.ko

declare -gA FABRIC_PRESETS=(
	[permutation]="hosts=4 spines=4"
	[oversubscribed]="hosts=8 spines=4"
	[wide]="hosts=1 spines=4 host_width=4"
	[bare]="hosts=1 spines=1 mbit=0"
)

_fabric_error() {
	echo "fabric: $*" >&2
	return 1
}

# Sets fabric_up's variables from KEY=VALUE words.
_fabric_parse() {
	local int='(0|[1-9][0-9]*)' setting pattern
	local real="$int(\.[0-9]+)?" percent='(100|[1-9]?[0-9](\.[0-9]+)?)'

	for setting; do
		case ${setting%%=*} in
		hosts | spines | host_width) pattern='[1-9][0-9]?' ;;
		buffer_kb | cpu_speed) pattern='[1-9][0-9]*' ;;
		mbit | host_mbit | seed) pattern=$int ;;
		spine_mbit) pattern="$int(,$int)*" ;;
		delays_ms) pattern="$real(,$real)*" ;;
		jitter_ms) pattern=$real ;;
		loss_percent) pattern="$percent(,$percent)*" ;;
		ideal | down | ecn) pattern='[01]' ;;
		tiers) pattern='[23]' ;;
		*) _fabric_error "unknown setting '$setting'" || return ;;
		esac
		[[ ${setting#*=} =~ ^$pattern$ ]] ||
			_fabric_error "bad value in '$setting'" || return
		printf -v "${setting%%=*}" %s "${setting#*=}"
	done
}

# _fabric_per_spine ARRAY LIST: expands one value, or one for each spine.
_fabric_per_spine() {
	local -n values=$1

	IFS=, read -ra values <<<"$2"
	((${#values[@]} == 1 || ${#values[@]} == spines)) ||
		_fabric_error "'$2' does not fit $spines spines" || return
	while ((${#values[@]} < spines)); do
		values+=("${values[0]}")
	done
}

# One spine with the sum of the rates and buffers, and the first one's delay and loss.
_fabric_merge_spines() {
	local rate sum=0

	spines=$((spines - down)) down=0 tiers=2
	for rate in "${rates[@]:0:spines}"; do
		sum=$((sum + rate))
	done
	rates=("$sum")
	uplink_kb=$((buffer_kb * spines))
	spines=1
}

# _fabric_add BATCH NODE LINE...
_fabric_add() {
	local IFS=$'\n'

	batch[$1/$2]+="${*:3}"$'\n'
}

# _fabric_end NODE DEV TIER INDEX END: addresses end 1 or 2 of a link. The
# neighbours are static because resolving one under load reorders packets.
_fabric_end() {
	local dev=$2 v4=10.$3.$4. v6=fd0$3:$4:: end=$5 peer=$((3 - $5)) mac

	printf -v mac 02:00:00:%02x:%02x:0 "$3" "$4"
	_fabric_add ip "$1" \
		"link set $dev address $mac$end up" \
		"address add $v4$end/24 dev $dev" \
		"address add $v6$end/64 dev $dev nodad" \
		"neigh add $v4$peer lladdr $mac$peer dev $dev" \
		"neigh add $v6$peer lladdr $mac$peer dev $dev"

	# A veth delivers on the sender's CPU, so two CPUs would reorder. Links
	# take turns, which keeps the receive paths racing with the senders.
	((cpus == 1)) || _fabric_add sh "$1" \
		"echo $((1 << $4 % cpus % 4)) >/sys/class/net/$dev/queues/rx-0/rps_cpus"
}

# _fabric_shape NODE DEV MBIT QDISC...
_fabric_shape() {
	(($3 == 0)) || _fabric_add tc "$1" \
		"qdisc add dev $2 root handle 1: tbf rate $3mbit burst 10k limit 1m" \
		"qdisc add dev $2 parent 1:1 handle 2: ${*:4}"
}

# _fabric_switch_port NODE DEV MBIT BUFFER_KB. Without nodrop, RED would drop
# what it cannot mark, and anything that sets ECT would look brilliant.
_fabric_switch_port() {
	local limit=$(($4 * 1000))

	if ((ecn)); then
		# tc's bandwidth overflows at 34 Gbit/s. It only ages an idle queue's average.
		_fabric_shape "$1" "$2" "$3" red limit "$limit" min 40000 max 120000 \
			avpkt "$FABRIC_MTU" burst 16 probability 0.2 \
			bandwidth "$(($3 < 30000 ? $3 : 30000))mbit" ecn nodrop
	else
		_fabric_shape "$1" "$2" "$3" bfifo limit "$limit"
	fi
}

# _fabric_route_down NODE HOST TIER INDEX
_fabric_route_down() {
	_fabric_add ip "$1" \
		"route add 10.0.$2.0/24 via 10.$3.$4.1" \
		"route add fd00:$2::/64 via fd0$3:$4::1"
}

_fabric_plan_host() {
	local k=$1 l=$(($1 / hosts)) table=$((1000 + $1)) s

	_fabric_add links host "link add h$k $veth type veth peer name p$k $veth netns leaf$l"
	_fabric_end host "h$k" 0 "$k" 2
	_fabric_end "leaf$l" "p$k" 0 "$k" 1
	# A NIC serves its QPs in turn. A FIFO here would hide the fabric.
	_fabric_shape host "h$k" "$host_mbit" fq nopacing flow_limit 10000
	_fabric_switch_port "leaf$l" "p$k" "$host_mbit" "$buffer_kb"

	# The rules with oif are for rdma_cm.
	_fabric_add ip host \
		"route add default via 10.0.$k.1 table $table" \
		"rule add pref 10 from 10.0.$k.2 iif lo table $table" \
		"rule add pref 10 from 10.0.$k.2 oif h$k table $table"
	_fabric_add ip6 host \
		"route add default via fd00:$k::1 table $table" \
		"rule add pref 10 from fd00:$k::2 iif lo table $table" \
		"rule add pref 10 from fd00:$k::2 oif h$k table $table"
	for ((s = 0; s < spines; s++)); do
		_fabric_route_down "spine$s" "$k" $((l + 1)) "$s"
	done
	for ((s = 0; tiers == 3 && s < spines / 2; s++)); do
		_fabric_route_down "pod$l$s" "$k" $((l + 3)) "$s"
	done
	_fabric_add rdma host "link add r$k type rxe netdev h$k"
}

# _fabric_plan_uplink LOWER UPPER LEAF TIER INDEX MBIT
_fabric_plan_uplink() {
	_fabric_add links host "link add up$5 $veth netns $1 type veth peer name down$3 $veth netns $2"
	_fabric_end "$1" "up$5" "$4" "$5" 1
	_fabric_end "$2" "down$3" "$4" "$5" 2
	_fabric_switch_port "$1" "up$5" "$6" "$uplink_kb"
	hops4[$1]+=" nexthop via 10.$4.$5.2"
	hops6[$1]+=" nexthop via fd0$4:$5::2"
}

# _fabric_plan_downlink SPINE LEAF
_fabric_plan_downlink() {
	local netem=''

	[[ ${delays[$1]}$jitter_ms == 00 ]] || netem+=" delay ${delays[$1]}ms"
	# With a rate, however high, netem lets no packet pass another.
	[[ $jitter_ms == 0 ]] || netem+=" ${jitter_ms}ms rate 10tbit"
	[[ ${losses[$1]} == 0 ]] || netem+=" loss ${losses[$1]}%"
	[[ -z $netem ]] || _fabric_add tc "spine$1" \
		"qdisc add dev down$2 root netem$netem limit 100000"
}

# A port on the way down is fed by no more than its own rate, and never queues.
# So uplinks shape and mark, and a spine only delays and loses.
_fabric_plan_uplinks() {
	local l=$1 s node
	local -A hops4=() hops6=()

	for ((s = 0; s < spines; s++)); do
		node=leaf$l
		((tiers == 2)) || node=pod$l$((s / 2))
		_fabric_plan_uplink "$node" "spine$s" "$l" $((l + 1)) "$s" "${rates[s]}"
		_fabric_plan_downlink "$s" "$l"
	done
	for ((s = 0; tiers == 3 && s < spines / 2; s++)); do
		_fabric_plan_uplink "leaf$l" "pod$l$s" "$l" $((l + 3)) "$s" \
			$((rates[2 * s] + rates[2 * s + 1]))
	done
	for node in "${!hops4[@]}"; do
		_fabric_add ip "$node" "route add 0.0.0.0/0${hops4[$node]}" \
			"route add ::/0${hops6[$node]}"
	done
	((!down)) || _fabric_add ip "leaf$l" "link set up$((spines - 1)) down"
}

# Policy 3 with these fields hashes the five-tuple. Policy 1 would reuse the
# packet's own hash, which changes with every boot.
_fabric_plan_switch() {
	local net=/proc/sys/net

	_fabric_add links host "netns add $1"
	_fabric_add ip "$1" "link set lo up"
	_fabric_add sh "$1" \
		"echo 1 >$net/ipv4/ip_forward" \
		"echo 1 >$net/ipv6/conf/all/forwarding" \
		"echo 1 >$net/ipv4/icmp_errors_use_inbound_ifaddr" \
		"echo 3 >$net/ipv4/fib_multipath_hash_policy" \
		"echo 3 >$net/ipv6/fib_multipath_hash_policy" \
		"echo $((0x37)) >$net/ipv4/fib_multipath_hash_fields" \
		"echo $((0x37)) >$net/ipv6/fib_multipath_hash_fields"
}

# Once a boot: let packets between our own addresses leave and come back.
_fabric_prepare_guest() {
	local net=/proc/sys/net family

	[[ ! -e /run/fabric-prepared ]] || return 0
	modprobe -a veth sch_tbf sch_red sch_fq sch_netem || return
	echo 1 >$net/ipv4/conf/all/accept_local
	echo 0 >$net/ipv4/conf/all/rp_filter
	echo 0 >$net/ipv4/conf/default/rp_filter
	echo 0 >$net/ipv6/conf/default/accept_dad
	echo 0 >$net/ipv6/conf/default/router_solicitations
	# Only the initial namespace has these.
	if [[ -e $net/core/netdev_max_backlog ]]; then
		echo 1 >$net/core/devconf_inherit_init_net
		# Unshaped links queue whole windows here, and must not drop them.
		echo 100000 >$net/core/netdev_max_backlog
	fi
	for family in -4 -6; do
		ip "$family" -batch - <<-END || return
			rule add pref 100 table local
			rule del pref 0
		END
	done
	: >/run/fabric-prepared
}

_fabric_apply() {
	local node

	ip -batch - <<<"${batch[links/host]}" || return
	for node in "${switches[@]}"; do
		ip netns exec "$node" sh -ec "${batch[sh/$node]}" &&
			ip -n "$node" -batch - <<<"${batch[ip/$node]}" || return
		[[ ! -v batch[tc/$node] ]] ||
			tc -n "$node" -batch - <<<"${batch[tc/$node]}" || return
	done
	[[ ! -v batch[sh/host] ]] || sh -ec "${batch[sh/host]}" || return
	[[ ! -v batch[tc/host] ]] || tc -batch - <<<"${batch[tc/host]}" || return
	ip -batch - <<<"${batch[ip/host]}" &&
		ip -6 -batch - <<<"${batch[ip6/host]}" &&
		rdma -b - <<<"${batch[rdma/host]}"
}

# The speed is set once a boot, and only where the clock module can do it.
_fabric_check_cpu() {
	local file=/sys/module/fast_cpu/parameters/speed present=1

	[[ ! -e $file ]] || read -r present <$file
	((cpu_speed != present)) || return 0
	((present == 1)) ||
		_fabric_error "cpu_speed stays $present until the guest ends" || return
	((cpu_speed <= 4000)) || _fabric_error "cpu_speed is 4000 at most" || return
	[[ $LAB_GUEST/$cpus == 6.12/1 ]] ||
		_fabric_error "cpu_speed=$cpu_speed needs Linux 6.12 on one CPU" || return
	[[ -e $FABRIC_CLOCK_KO ]] || _fabric_error "cpu_speed needs 'make clock'"
}

_fabric_speed_up_cpu() {
	[[ $cpu_speed != 1 && ! -d /sys/module/fast_cpu ]] || return 0
	# A kernel that lacks entropy spins for whole ticks when it is first asked for some.
	modprobe virtio_rng && head -c 1 /dev/random >/dev/null || return
	# This watchdog is fed by the slow clock, and judged by the scheduler's.
	echo 0 >/proc/sys/kernel/soft_watchdog &&
		insmod "$FABRIC_CLOCK_KO" speed="$cpu_speed"
}

# fabric_up PRESET [KEY=VALUE...] replaces the fabric. The keys:
#   hosts         on each leaf
#   spines        number of paths
#   mbit          rate of every link (100); 0 leaves links unshaped
#   cpu_speed     instructions a nanosecond (mbit / 100, and at least 1)
#   host_width    a host's link has this many times that rate
#   host_mbit     or else this rate
#   spine_mbit    rate of a path; one value, or a comma list with one for each
#   delays_ms     one-way delay of a path, in each direction; the same form
#   loss_percent  random loss on a path, in each direction; the same form
#   jitter_ms     each delay varies by this much either way, and keeps order
#   buffer_kb     of each switch port
#   ecn           0 makes the ports drop-tail queues that mark nothing
#   seed          of the ECMP hash
#   tiers         3 puts a switch, podLN, between leaf L and each pair of spines
#   down          1 takes the last spine's links down, on two tiers
#   ideal         1 merges the spines into one
fabric_up() {
	local hosts spines mbit=100 cpu_speed='' host_width=1 host_mbit='' spine_mbit=''
	local delays_ms=0 loss_percent=0 jitter_ms=0 buffer_kb=4000 ecn=1
	local seed=1 ideal=0 tiers=2 down=0
	local veth="mtu $FABRIC_MTU numtxqueues 1 numrxqueues 1"
	local rates delays losses uplink_kb cpus switches=(leaf0 leaf1) i
	local -A batch=()

	[[ -n ${1-} && -v FABRIC_PRESETS[$1] ]] ||
		_fabric_error "the presets are: ${!FABRIC_PRESETS[*]}" || return
	# shellcheck disable=SC2086
	_fabric_parse ${FABRIC_PRESETS[$1]} "${@:2}" || return
	: "${host_mbit:=$((host_width * mbit))}" "${cpu_speed:=$((mbit < 100 ? 1 : mbit / 100))}"
	_fabric_per_spine rates "${spine_mbit:-$mbit}" &&
		_fabric_per_spine losses "$loss_percent" &&
		_fabric_per_spine delays "$delays_ms" || return
	((tiers == 2 || spines % 2 + down == 0)) ||
		_fabric_error "three tiers need pairs of spines, all up" || return
	uplink_kb=$buffer_kb
	((!ideal)) || _fabric_merge_spines
	read -r cpus </sys/devices/system/cpu/online
	cpus=$((${cpus##*-} + 1))
	_fabric_check_cpu || return

	for ((i = 0; i < spines; i++)); do
		switches+=("spine$i")
	done
	for ((i = 0; tiers == 3 && i < spines / 2; i++)); do
		switches+=("pod0$i" "pod1$i")
	done
	for i in "${switches[@]}"; do
		_fabric_plan_switch "$i"
	done
	_fabric_plan_uplinks 0
	_fabric_plan_uplinks 1
	for ((i = 0; i < 2 * hosts; i++)); do
		_fabric_plan_host "$i"
	done

	_fabric_prepare_guest && fabric_down && _fabric_apply &&
		fabric_seed "$seed" && _fabric_speed_up_cpu
}

fabric_down() {
	local path devices='' links=''

	[[ -e /run/netns/leaf0 ]] || return 0
	for path in /sys/class/infiniband/r[0-9]*; do
		[[ ! -e $path ]] || devices+="link delete ${path##*/}"$'\n'
	done
	# A namespace dies in the background, so free the hosts' names here.
	for path in /sys/class/net/h[0-9]*; do
		[[ ! -e $path || $path == *.* ]] ||
			links+="link delete ${path##*/}"$'\n'
	done
	for path in /run/netns/{leaf,pod,spine}[0-9]*; do
		[[ ! -e $path ]] || links+="netns delete ${path##*/}"$'\n'
	done
	rdma -b - <<<"$devices" && ip -batch - <<<"$links" &&
		ip -4 rule flush pref 10 && ip -6 rule flush pref 10
}

# fabric_seed N. Linux 6.1 has no such setting, and draws a seed at boot.
fabric_seed() {
	local file=/proc/sys/net/ipv4/fib_multipath_hash_seed path n=0

	[[ -e $file ]] || return 0
	# The switches hash independently, and the kernel takes 0 for "random".
	for path in /run/netns/{leaf,pod}[0-9]*; do
		[[ ! -e $path ]] || nsenter --net="$path" \
			sh -c "echo $((2 * $1 + 1 + n % 2 + (n / 2 << 16))) >$file" || return
		n=$((n + 1))
	done
}

# fabric_addr K [6]
fabric_addr() {
	if [[ ${2-} == 6 ]]; then
		echo "fd00:$1::2"
	else
		echo "10.0.$1.2"
	fi
}

# fabric_gid_index K [6]: the index of that address in rK's GID table.
fabric_gid_index() {
	local wanted gid i

	if [[ ${2-} == 6 ]]; then
		printf -v wanted fd00:%04d:0000:0000:0000:0000:0000:0002 "$1"
	else
		printf -v wanted 0000:0000:0000:0000:0000:ffff:0a00:%02x02 "$1"
	fi
	for ((i = 0; i < 16; i++)); do
		read -r gid <"/sys/class/infiniband/r$1/ports/1/gids/$i" || break
		if [[ $gid == "$wanted" ]]; then
			echo "$i"
			return
		fi
	done
	_fabric_error "r$1 has no GID $wanted"
}

# fabric_add_vlan K ID: gives host K a second address, 10.9.K.2, on a VLAN.
fabric_add_vlan() {
	local k=$1 id=$2 table=$((2000 + $1)) cpus=1 l=0 path
	local -A batch=()

	ip -n leaf0 link show "p$k" &>/dev/null || l=1
	_fabric_add ip host "link add h$k.$id link h$k type vlan id $id"
	_fabric_add ip leaf "link add p$k.$id link p$k type vlan id $id"
	_fabric_end host "h$k.$id" 9 "$k" 2
	_fabric_end leaf "p$k.$id" 9 "$k" 1
	_fabric_add ip host \
		"route add default via 10.9.$k.1 table $table" \
		"rule add pref 10 from 10.9.$k.2 iif lo table $table" \
		"rule add pref 10 from 10.9.$k.2 oif h$k.$id table $table"

	modprobe 8021q && ip -batch - <<<"${batch[ip/host]}" &&
		ip -n "leaf$l" -batch - <<<"${batch[ip/leaf]}" || return
	for path in /run/netns/spine*; do
		ip -n "${path##*/}" route add "10.9.$k.0/24" \
			via "10.$((l + 1)).${path##*spine}.1" || return
	done
}

# fabric_add_bond MBIT adds hosts 90 and 91, joined back to back by a layer3+4
# bond of two members with that rate. Host 90's are h90m0 and h90m1, and their
# far ends p90m0 and p90m1. The addresses are 10.0.K.2 and fe80::K.
fabric_add_bond() {
	local veth="mtu $FABRIC_MTU numtxqueues 1 numrxqueues 1" k peer m
	local bond="type bond mode balance-xor xmit_hash_policy layer3+4 miimon 10"
	local -A batch=()

	for k in 90 91; do
		_fabric_add ip host \
			"link add h$k address 02:00:00:00:$k:02 mtu $FABRIC_MTU $bond"
	done
	for m in m0 m1; do
		_fabric_add ip host \
			"link add h90$m $veth type veth peer name p90$m $veth" \
			"link set h90$m master h90" "link set p90$m master h91"
		_fabric_shape host "h90$m" "$1" fq nopacing flow_limit 10000
		_fabric_shape host "p90$m" "$1" fq nopacing flow_limit 10000
	done
	for k in 90 91; do
		peer=$((90 + 91 - k))
		_fabric_add ip host \
			"link set h$k up" \
			"address add 10.0.$k.2/32 dev h$k" \
			"address add fe80::$k/64 dev h$k nodad" \
			"neigh add 10.0.$peer.2 lladdr 02:00:00:00:$peer:02 dev h$k" \
			"neigh add fe80::$peer lladdr 02:00:00:00:$peer:02 dev h$k" \
			"route add default dev h$k table $((1000 + k))" \
			"rule add pref 10 from 10.0.$k.2 iif lo table $((1000 + k))" \
			"rule add pref 10 from 10.0.$k.2 oif h$k table $((1000 + k))"
		_fabric_add rdma host "link add r$k type rxe netdev h$k"
	done

	modprobe bonding max_bonds=0 && ip -batch - <<<"${batch[ip/host]}" &&
		tc -batch - <<<"${batch[tc/host]-}" && rdma -b - <<<"${batch[rdma/host]}"
}

# fabric_route_unbound FROM TO: a client that cannot bind reaches host TO from
# host FROM. Otherwise it lands on TO's own device, and never on the wire.
fabric_route_unbound() {
	ip rule add pref 10 to "10.0.$2.2" iif lo table $((1000 + $1))
}
