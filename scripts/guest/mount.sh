# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=dash disable=SC2154
#
# The guest's first stage, run by busybox in the initramfs: assembles the root
# from the host's files. Any failure ends init, which panics the kernel.

set -e
/bin/busybox --install -s /bin
# shellcheck source=/dev/null
. /job/paths

P9=trans=virtio,version=9p2000.L,msize=512000

# place SOURCE PATH
place() {
	mkdir -p "/new$2"
	mount -o bind "$1" "/new$2"
}

mkdir /host /scratch /new
mount -t 9p -o "$P9,ro,cache=loose" host /host

# The overlay lets us make mount points that the host lacks.
mount -t tmpfs tmpfs /scratch
mkdir /scratch/upper /scratch/work /scratch/empty
mount -t overlay overlay /new \
	-o lowerdir=/host,upperdir=/scratch/upper,workdir=/scratch/work

mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mount -t debugfs debugfs /new/sys/kernel/debug
[ "$kernel" = debug ] || mount -t tracefs tracefs /new/sys/kernel/tracing
mount -t devtmpfs devtmpfs /new/dev
mkdir /new/dev/pts /new/dev/shm
mount -t devpts devpts /new/dev/pts
for dir in /tmp /var/tmp /run /dev/shm; do
	mount -t tmpfs tmpfs "/new$dir"
done
ln -s /proc/self/fd /new/dev/fd
ln -s fd/0 /new/dev/stdin
ln -s fd/1 /new/dev/stdout
ln -s fd/2 /new/dev/stderr

place /job /run/job
place "/host$kernel_dir/lib/modules" /lib/modules
place /scratch/empty /etc/modprobe.d
# A tmpfs may have hidden these two.
place "/host$ROOT" "$ROOT"
place "/host$CACHE" "$CACHE"
if [ -n "$out" ]; then
	mkdir -p "/new$out"
	mount -t 9p -o "$P9" out "/new$out"
fi

if [ "$writable" = 1 ]; then
	place /scratch/upper /run/changes
else
	# Refuse writes that would be lost.
	mount -t overlay -o remount,ro overlay /new
fi
exec switch_root /new /bin/bash /run/job/init.sh
