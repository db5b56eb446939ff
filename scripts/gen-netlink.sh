#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: scripts/gen-netlink.sh [--check]
#
# Generates the UAPI header and the module's netlink policies from
# include/netlink/seqbalance.yaml, with the kernel's own generator. --check
# changes nothing, and fails unless the files in the tree are current.

set -euo pipefail
. "$(dirname "$0")/lib.sh"

SPEC=include/netlink/seqbalance.yaml
UAPI=include/uapi/linux/seqbalance.h
POLICY=kmod/netlink/policy

[[ $# == 0 || $* == --check ]] || die "$(usage)"
tools=$("$ROOT/scripts/kernel.sh" source)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# The generator wants the schema above the spec, and MAINTAINERS at the top.
mkdir -p "${SPEC%/*}" "${UAPI%/*}" "${POLICY%/*}"
cp "$ROOT/$SPEC" "$SPEC"
cp "$tools/Documentation/netlink/genetlink.yaml" include/
touch MAINTAINERS

generate() {
	/usr/bin/python3 -B "$tools/tools/net/ynl/ynl-gen-c.py" --spec "$work/$SPEC" "$@"
}

generate --mode uapi --header -o "$UAPI"
generate --mode kernel --source -o "$POLICY.c"

# Only the policies are kept. Linux 6.1 lacks the type of the generator's table
# of operations, and that table would refuse a user without saying why.
sed -i -e '/^\/\* Ops table/,$d' -e 's/^static const struct nla_policy/const struct nla_policy/' \
	"$POLICY.c"
sed -i '${/^$/d}' "$POLICY.c"
{
	sed -e '1s|// \(.*\)|/* \1 */|' -e '/YNL-GEN/,$d' "$POLICY.c"
	printf '%s\n' '' '#ifndef SB_NETLINK_POLICY_H' '#define SB_NETLINK_POLICY_H' '' \
		'#include <net/netlink.h>' '#include <uapi/linux/seqbalance.h>' ''
	sed -n 's/^\(const struct nla_policy .*\) = {$/extern \1;/p' "$POLICY.c"
	printf '\n#endif\n'
} >"$POLICY.h"

for file in "$UAPI" "$POLICY".{c,h}; do
	if (($#)); then
		diff -u "$ROOT/$file" "$file" || die "$file is stale; run \"make netlink\""
	else
		cmp -s "$file" "$ROOT/$file" || cp "$file" "$ROOT/$file"
	fi
done
