# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Running other people's RDMA programs from host 0 to host 1.

# shellcheck source=selftests/vm/lib.sh
. "${BASH_SOURCE[0]%/*}/lib.sh"

CLIENT=${IPV4_PAIR%,*} SERVER=${IPV4_PAIR#*,}

# is_listening TCP_PORT
is_listening() {
	local port

	printf -v port %04X "$1"
	[[ $(</proc/net/tcp)$(</proc/net/tcp6) =~ :$port\ 0+:0000\ 0A ]]
}

is_cm_listening() {
	[[ $(rdma resource show cm_id) == *LISTEN* ]]
}

# run_rping OPTION...: an unbound client would land on the server's device.
run_rping() {
	local server

	"${launcher[@]}" rping -s -a "$SERVER" "$@" &
	server=$!
	wait_until is_cm_listening
	"${launcher[@]}" rping -c -I "$CLIENT" -a "$SERVER" "$@"
	wait "$server"
}
