# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154
# Debian packages as plain archives. Nothing here changes the host's system.

# use_archive ARCH [SUITE...]: from now on, apt sees those suites, by default
# the host's, of the host's Debian mirror.
use_archive() {
	local state=$cache/apt/${2:-host}-$1 sources mirror suite

	unset APT_CONFIG
	# shellcheck disable=SC2016
	sources=$(apt-get indextargets --format '$(REPO_URI) $(CODENAME)' \
		'Origin: Debian' 'Identifier: Packages' 'Component: main' | sort -u)
	[[ $sources ]] || die "apt knows no Debian mirror; try apt-get update"
	if (($# > 1)); then
		mirror=$(awk '$2 !~ /-/ { print $1; exit }' <<<"$sources")
		sources=$(for suite in "${@:2}"; do echo "$mirror $suite"; done)
	fi
	mkdir -p "$state"/{lists,archives}/partial
	: >"$state/status"
	while read -r mirror suite; do
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
			"$mirror $suite main"
	done <<<"$sources" >"$state/sources.list"
	cat >"$state/apt.conf" <<-EOF
		APT::Architecture "$1";
		APT::Architectures { "$1"; };
		Acquire::Languages "none";
		Dir::Cache "$state";
		Dir::State "$state";
		Dir::State::status "$state/status";
		Dir::Etc::sourcelist "$state/sources.list";
		Dir::Etc::sourceparts "-";
	EOF
	export APT_CONFIG=$state/apt.conf
	apt-get -q -o APT::Sandbox::User=root update >&2
}

# newest PATTERN: the package with the highest version in its name.
newest() {
	apt-cache pkgnames "${1%%[[\\]*}" | grep -xE "$1" | sort -V | tail -1 |
		grep . || die "apt has no package like $1; try apt-get update"
}

# needs PACKAGE PATTERN: its direct dependencies that match.
needs() {
	apt-cache depends "$1" | awk '/Depends:/ { print $2 }' | grep -E "$2"
}

# unpack DIR PACKAGE...
unpack() {
	local dir=$1 debs package

	shift
	debs=$(mktemp -d "$cache/download.XXXXXX")
	say "downloading $*"
	(cd "$debs" && apt-get -qq -o APT::Sandbox::User=root download "$@") >&2
	mkdir -p "$dir"
	for package in "$debs"/*.deb; do
		dpkg-deb --fsys-tarfile "$package" |
			tar -C "$dir" -x --keep-directory-symlink
	done
	rm -r "$debs"
}

# unpack_system DIR PACKAGE...: a root with these and all that they depend on.
unpack_system() {
	local packages name

	mkdir -p "$1"/{usr/{bin,sbin,lib,lib64},etc}
	for name in bin sbin lib lib64; do
		ln -sfn "usr/$name" "$1/$name"
	done
	packages=$(apt-get -s --no-install-recommends install "${@:2}" mawk |
		awk '$1 == "Inst" { print $2 }')
	# shellcheck disable=SC2086
	unpack "$1" $packages

	# What the packages' own scripts would have done, had they run.
	ln -sfn mawk "$1/usr/bin/awk"
	touch "$1/etc/hosts"
}
