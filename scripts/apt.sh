# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Unpacks Debian's packages into the cache, from this system's suite or from
# others. Nothing is installed, and the system's apt state is only read.

KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

apt_options=(-o "APT::Sandbox::User=$(id -un)")

# mirror LABEL: where this system gets the archive that has that label.
mirror() {
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p | grep .
}

# use_suites SUITE...: from now on apt sees just these, prefers the last, and
# takes nothing for installed. Its state is in ./apt.
use_suites() {
	local state=$PWD/apt suite uri

	mkdir -p "$state"/{lists,archives}/partial "$state/empty"
	for suite; do
		if [[ $suite == *-security ]]; then
			uri=$(mirror Debian-Security) || continue
		else
			uri=$(mirror Debian) ||
				die "apt knows no Debian mirror; try apt-get update"
		fi
		echo "deb [arch=amd64 signed-by=$KEYRING] $uri $suite main"
	done >"$state/sources.list"
	cat >"$state/config" <<-END
		Dir::State "$state";
		Dir::State::status "/dev/null";
		Dir::Cache "$state";
		Dir::Etc::SourceList "$state/sources.list";
		Dir::Etc::SourceParts "$state/empty";
		Dir::Etc::Preferences "/dev/null";
		Dir::Etc::PreferencesParts "$state/empty";
		APT::Default-Release "$(awk 'END { print $(NF - 1) }' "$state/sources.list")";
		Acquire::Languages "none";
		#clear APT::Update;
	END
	apt_options+=(-c "$state/config")
	apt-get "${apt_options[@]}" -qq --error-on=any update >&2 ||
		die "cannot reach Debian's $*"
}

# dependencies PACKAGE REGEX: those of PACKAGE that match, if any.
dependencies() {
	apt-cache "${apt_options[@]}" depends "$1" | sed -n 's/^ *Depends: //p' |
		{ grep -E "$2" || true; }
}

# dependency PACKAGE REGEX: the first that matches.
dependency() {
	dependencies "$@" | sed -n 1p | grep . ||
		die "apt does not know $1; try apt-get update"
}

# with_dependencies PACKAGE...: those, and all that they need. Call it after
# use_suites.
with_dependencies() {
	apt-get "${apt_options[@]}" --simulate --no-install-recommends install "$@" |
		awk '$1 == "Inst" { print $2 "=" substr($3, 2) }'
}

# unpack DIR PACKAGE...
unpack() {
	local dir=$1 deb

	shift
	apt-get "${apt_options[@]}" -q download "$@" >&2 ||
		die "download failed; try apt-get update"
	mkdir -p "$dir"
	for deb in ./*.deb; do
		dpkg-deb -x "$deb" "$dir"
		rm "$deb"
	done
}

# cached DIR COMMAND...: prints DIR. If it is missing, COMMAND first fills it, as
# its working directory and under another name.
cached() {
	local dir=$1 lock

	if [[ ! -d $dir ]]; then
		mkdir -p "${dir%/*}"
		exec {lock}>"$dir.lock"
		flock "$lock"
	fi
	# Another process may have filled it while we waited for the lock.
	if [[ ! -d $dir ]]; then
		rm -rf "$dir.new"
		mkdir "$dir.new"
		cd "$dir.new" || exit
		"${@:2}"
		rm -rf apt
		mv "$dir.new" "$dir"
	fi
	echo "$dir"
}
