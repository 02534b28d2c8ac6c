#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# A fresh copy of the source is installed into a prefix, and then deleted.
# guest: none
# shellcheck disable=SC2317
. tests/rig/tap.sh

work=$PWD/build/install-test
prefix=$work/prefix
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
unset MAKEFLAGS MAKELEVEL

make_install() { make -s -C "$work/source" CFLAGS=-O0 install "$@"; }

# Everything lands under DESTDIR, and nothing there mentions it.
honours_destdir() {
	make_install DESTDIR="$work/stage" PREFIX=/opt/homa &&
		diff <(cd "$prefix" && find . | sort) \
			<(cd "$work/stage/opt/homa" && find . | sort) &&
		! grep -r "$work/stage" "$work/stage"
}

# builds COMPILER EXAMPLE [PACKAGE]
builds() {
	local flags

	read -ra flags < <(pkg-config --cflags --libs "${3:-homa}")
	(cd "$work" && "$1" -Wall -Werror -o "$2" \
		"$prefix/share/doc/homa/examples/$2.c" "${flags[@]}")
}

# declared NAME: the functions of that header.
declared() {
	sed -n '/^static/d; s/^[a-z].*[ *]\(homa_[a-z_]*\)(.*/\1/p' "$prefix/include/$1.h"
}

exports_its_header() {
	diff <(declared "$1" | sort) \
		<(nm -D --defined-only "$prefix/lib/lib${1/_/-}.so" |
			awk '$2 != "A" && sub(/@@[A-Z_]*_1[.0-9]*$/, "", $3) { print $3 }' | sort)
}

has_every_page() {
	local programs=("$prefix"/bin/*)

	# shellcheck disable=SC2046
	man -M "$prefix/share/man" -w homa homa.lua "${programs[@]##*/}" $(declared homa) \
		$(declared homa_collectives)
}

# documents PROGRAM: its page has every flag that its --help has.
documents() {
	local flag='(^|[ "]|\\fB)\K--[a-z][a-z0-9-]+'

	"$prefix/bin/$1" --help | grep -oP -e "$flag" | sort -u >"$work/flags"
	[[ -s $work/flags ]] && ! sed 's/\\-/-/g' "$prefix/share/man/man1/$1.1" |
		grep -oP -e "$flag" | grep -vxFf - "$work/flags"
}

# systemd finds nothing wrong with the unit, such as a command that is not there.
has_sound_unit() {
	local unit=$prefix/lib/systemd/system/homa-tenants.service

	grep -x "ExecStart=$prefix/bin/homactl tenant apply /etc/homa/tenants.conf" "$unit" &&
		grep -x "ExecReload=$prefix/bin/homactl tenant apply /etc/homa/tenants.conf" "$unit" &&
		! systemd-analyze verify --man=no "$unit" 2>&1 | grep homa-tenants
}

runs_elsewhere() {
	# shellcheck disable=SC2016
	tests/rig/guest --cpus 1 -- env -C / PATH="$prefix/bin:$work:/usr/bin" bash -exc '
		. "$0"
		homa_test --count 1
		all_reduce 127.0.0.1 1 2 &
		[[ $(all_reduce 127.0.0.1 0 2) == 3 ]]
		epoll_server &
		wait_for homactl ping -c 1 localhost:4000
		[[ $(echo_client 127.0.0.1 hello) == hello ]]
		cp_node server --first-port 4001 &
		wait_for cp_node client --servers 127.0.0.1 --first-port 4001 --count 1
	' "$PWD/tests/rig/tap.sh"
}

rm -rf "$work"
mkdir -p "$work/source"
git ls-files -z --cached --others --exclude-standard |
	tar -c --null -T - --ignore-failed-read | tar -xC "$work/source"
check "make install PREFIX" make_install PREFIX="$prefix"
check "make install DESTDIR" honours_destdir
rm -rf "$work/source" "$work/stage"

check "the library exports what its header declares, versioned" exports_its_header homa
check "and so do the collectives" exports_its_header homa_collectives
check "every program and function has a manual page" has_every_page
for program in homa_test homactl cp_node; do
	check "$program(1) has every flag" documents "$program"
done
check "the unit that applies tenants at boot is sound" has_sound_unit
check "an example builds as C with pkg-config alone" builds cc epoll_server
check "and one as C++" builds c++ echo_client
check "and one with the collectives" builds c++ all_reduce homa-collectives
check "the tools and those examples run from elsewhere" runs_elsewhere
rm -rf "$work"
finish
