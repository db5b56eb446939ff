# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Start-up file of "make shell".

PS1='guest:\w\$ '
. scripts/fabric.sh

fabric_up permutation && cat <<END
Devices r0-r3 are on leaf0 and r4-r7 on leaf1, with four spines between them.
scripts/fabric.sh describes the fabric_ functions. Try:

  modprobe seqbalance
  ib_write_bw -d r4 -x \$(fabric_gid_index 4) -n 100 -u 18 >/dev/null &
  ib_write_bw -d r0 -x \$(fabric_gid_index 0) -n 100 -u 18 127.0.0.1
  fabric_spine_bytes

"exit" powers the guest off.
END
