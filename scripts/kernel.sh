#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: scripts/kernel.sh 6.12|6.1|newest|debug|source
#
# Unpacks one of Debian's kernels into the cache, installing nothing, and
# prints its directory:
#
#   vmlinuz, vmlinux   the image, as shipped and uncompressed
#   initramfs          what scripts/vm boots
#   build              the headers, for use as KDIR
#   lib/modules        the modules, indexed
#
# "newest" is Debian's newest backport, and comes with its compiler. "debug" is
# built from Debian's source with scripts/debug.config, and has no vmlinuz.
# "source" gives the tools that we use from the kernel's source tree.
# Delete a directory to fetch Debian's newest build of it.

set -euo pipefail
shopt -s inherit_errexit
. "$(dirname "$0")/lib.sh"
. "$ROOT/scripts/apt.sh"

# Raise this when the directories' contents change, to retire cached ones.
LAYOUT=1

BOOT_MODULES=(virtio_pci virtio_console 9pnet_virtio 9p overlay)
DEBUG_CONFIG=$ROOT/scripts/debug.config
# These never handle what the module allocates, and checks slow their build.
UNCHECKED=(arch/x86/{events,kernel} drivers/{char,pci,tty,virtio}
	fs/{9p,netfs,overlayfs,proc} ipc kernel/{events,trace} net/9p)

# Decompressing is slow under emulation, so do it once, here.
prepare_modules() {
	local release=$1

	rm -rf "lib/modules/$release"/kernel/{sound,drivers/{gpu,iio,media}} \
		"lib/modules/$release"/kernel/drivers/net/{ethernet,wireless}
	find lib/modules -name '*.ko.xz' -print0 |
		xargs -0r -n 200 -P "$(nproc)" unxz
	depmod -b . "$release"
}

# The boot protocol's header locates the payload, which ends in its own size.
prepare_vmlinux() {
	local sectors offset length

	read -r sectors < <(od -An -tu1 -j $((0x1f1)) -N1 vmlinuz)
	read -r offset length < <(od -An -tu4 -j $((0x248)) -N8 vmlinuz)
	dd if=vmlinuz iflag=skip_bytes,count_bytes bs=1M status=none \
		skip=$(((sectors + 1) * 512 + offset)) count=$((length - 4)) |
		zstd -dq >vmlinux
}

# The initramfs only reaches the share that scripts/vm fills, so that a cached
# one suits every version of the scripts.
prepare_initramfs() {
	local release=$1 module

	mkdir -p initramfs.d/{bin,job}
	cp /bin/busybox initramfs.d/bin/
	{
		echo '#!/bin/busybox sh'
		echo 'set -e'
		modprobe -C /dev/null -d . -S "$release" -a --show-depends \
			"${BOOT_MODULES[@]}" |
			sed -n "s|^insmod .*\(lib/modules/.*\.ko\).*|\1|p" |
			awk '!seen[$0]++' |
			while read -r module; do
				cp "$module" initramfs.d/
				echo "busybox insmod /${module##*/}"
			done
		echo 'busybox mount -t 9p -o trans=virtio,ro job /job'
		echo 'exec busybox sh /job/mount.sh'
	} >initramfs.d/init
	chmod +x initramfs.d/init
	(cd initramfs.d && find . | cpio -o -H newc -R 0:0 --quiet) >initramfs
	rm -r initramfs.d
}

# release_of META-PACKAGE
release_of() {
	dependency "$1" '^linux-image-[0-9]' | sed 's/^linux-image-//'
}

# unpack_kernel RELEASE
unpack_kernel() {
	local image=linux-image-$1 headers=linux-headers-$1 parts

	# Later images are split into several packages.
	mapfile -t parts < <(
		dependencies "$image" '^linux-(base|binary|modules)-[0-9]'
		dependencies "$headers" '^linux-(headers-.*-common$|kbuild-)'
	)
	unpack . "$image" "$headers" "${parts[@]}"

	say "preparing Linux $1"
	[[ -d lib/modules ]] || ln -s usr/lib lib
	if [[ -f lib/modules/$1/vmlinuz ]]; then
		mv "lib/modules/$1/vmlinuz" vmlinuz
	else
		mv "boot/vmlinuz-$1" vmlinuz
	fi
	ln -s "usr/src/$headers" build
	sed -i "s|/usr/src/|$target/usr/src/|" build/Makefile
	prepare_modules "$1"
	prepare_vmlinux
	prepare_initramfs "$1"
}

# fetch_debian META-PACKAGE [SUITE...]
fetch_debian() {
	local release

	(($# == 1)) || use_suites "${@:2}"
	release=$(release_of "$1")
	unpack_kernel "$release"
}

# use_own_libraries DIR...: the programs there may need a newer C library than
# this system's, so a script takes the place of each, and starts it by the
# loader in ./tools.
use_own_libraries() {
	local libraries=$target/tools/usr/lib/x86_64-linux-gnu programs program magic

	mapfile -t programs < <(find "$@" -type f -executable ! -name '*.so*')
	for program in "${programs[@]}"; do
		LC_ALL=C read -rn 4 magic <"$program"
		[[ $magic == $'\177ELF' ]] || continue
		mv "$program" "$program.elf"
		cat >"$program" <<-END
			#!/bin/sh
			exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" \\
			--argv0 "$target/$program" "$target/$program.elf" "\$@"
		END
		chmod +x "$program"
	done
}

fetch_newest() {
	local release compiler kbuild tools

	use_suites trixie trixie-backports
	release=$(release_of linux-image-amd64)
	unpack_kernel "$release"

	compiler=$(dependency "linux-headers-$release" '^gcc-[0-9]')
	kbuild=$(dependency "linux-headers-$release" '^linux-kbuild-')
	mapfile -t tools < <(dependencies "$kbuild" '^(lib|zlib)')
	mapfile -t tools < <(with_dependencies "$compiler" "${tools[@]}")
	unpack tools "${tools[@]}"
	use_own_libraries "usr/lib/$kbuild" tools/usr/{bin,libexec/gcc}
	echo "CC = $target/tools/usr/bin/x86_64-linux-gnu-${compiler%-for-host}" \
		>>build/.kernelvariables
}

fetch_source() {
	unpack package linux-source-6.12
	say "unpacking the kernel's tools"
	xz -dc -T0 package/usr/src/linux-source-6.12.tar.xz |
		tar -x --strip-components=1 --no-same-owner --no-anchored \
			scripts/{checkpatch.pl,spelling.txt} \
			scripts/const_structs.checkpatch \
			tools/net/ynl Documentation/netlink \
			tools/testing/selftests/kselftest/ktap_helpers.sh
	rm -r package
}

# Kconfig silently drops an option whose dependencies are not met.
configure_debug() {
	local lost makefile

	find "${UNCHECKED[@]}" -name Makefile | while read -r makefile; do
		printf '%s_SANITIZE := n\n' KASAN UBSAN >>"$makefile"
	done
	make -s tinyconfig
	scripts/kconfig/merge_config.sh -m .config "$DEBUG_CONFIG" >/dev/null
	make -s olddefconfig
	! lost=$(grep ^CONFIG_ "$DEBUG_CONFIG" | grep -vxFf .config) ||
		die "the configuration lost: ${lost//$'\n'/ }"
}

build_debug() {
	local release

	# A calling make's variables and job slots are not meant for Kbuild.
	unset MAKEFLAGS MAKELEVEL MFLAGS
	unpack package linux-source-6.12
	say "building the debug kernel, which takes several minutes"
	mkdir build
	xz -dc -T0 package/usr/src/linux-source-6.12.tar.xz |
		tar -x -C build --strip-components=1 --no-same-owner
	rm -r package
	(
		cd build
		configure_debug
		make -s -j"$(nproc)" CONFIG_FRAME_WARN=0 bzImage modules
		make -s INSTALL_MOD_PATH="$target.new" modules_install
	) >&2
	release=$(<build/include/config/kernel.release)
	# Under KASAN the PVH entry, which boots a bare ELF image, crashes.
	cp build/arch/x86/boot/bzImage vmlinux
	depmod -b . "$release"
	prepare_initramfs "$release"
}

# Debian 12 has both 6.1 and 6.12. Debian 13 borrows its 6.1.
case ${1-}/$(debian_version) in
6.12/12) recipe=(fetch_debian linux-image-6.12-amd64) ;;
6.1/12 | 6.12/13) recipe=(fetch_debian linux-image-amd64) ;;
6.12/*) recipe=(fetch_debian linux-image-6.12-amd64 bookworm{,-security}) ;;
6.1/*) recipe=(fetch_debian linux-image-amd64 bookworm{,-security}) ;;
newest/*) recipe=(fetch_newest) ;;
debug/*) recipe=(build_debug) ;;
source/*) recipe=(fetch_source) ;;
*) die "$(usage)" ;;
esac

target=$CACHE/v$LAYOUT/$1
# Other options make another kernel.
[[ $1 != debug ]] ||
	target+=-$(grep CONFIG_ "$DEBUG_CONFIG" | sha256sum | cut -c 1-8)
cached "$target" "${recipe[@]}"
