# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2317
# Runs in the clean guest of tests/packages/run, beside the packages.
# shellcheck source=tests/rig/tap.sh
. rig/tap.sh
export PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive
PACKAGES=(homa-dkms homa-tools libhoma1 libhoma-collectives1 libhoma-dev libfabric-homa
	  python3-homa)

# The signing key, the lists and the logs belong to dkms and apt themselves.
list_files() {
	find / -xdev \( -path /tmp -o -path /var/log -o -path /var/cache \
		-o -path /var/lib/apt -o -path '/var/lib/dkms/mok.*' \
		-o -path '/var/lib/dpkg/*-old' \) \
		-prune -o -print | sort
}

is_loaded() { [[ -d /sys/module/homa ]]; }
is_unloaded() { ! is_loaded; }
dkms_installed() { dkms status homa | grep "$(uname -r).*installed"; }
as_nobody() { setpriv --reuid=65534 --regid=65534 --clear-groups "$@"; }

# loads_module COMMAND...
loads_module() {
	is_unloaded || rmmod homa || return
	as_nobody "$@" && is_loaded
}

example_reaches_server() {
	local flags server status=0

	read -ra flags < <(pkg-config --cflags --libs homa)
	gcc /usr/share/doc/libhoma-dev/examples/echo_client.c "${flags[@]}" \
		-o echo_client || return
	homa_test server &
	server=$!
	wait_for homactl ping -c 1 127.0.0.1:4000 &&
		[[ $(./echo_client 127.0.0.1 hello) == hello ]] || status=1
	kill "$server"
	wait "$server" && return "$status"
}

ranks_add_up() {
	local flags

	read -ra flags < <(pkg-config --cflags --libs homa-collectives)
	gcc /usr/share/doc/libhoma-dev/examples/all_reduce.c "${flags[@]}" \
		-o all_reduce || return
	[[ $(./all_reduce 127.0.0.1 0 2 & ./all_reduce 127.0.0.1 1 2) == $'3\n3' ]]
}

python_examples_talk() {
	local examples=/usr/share/doc/python3-homa/examples server status=0

	mkdir store
	"$examples/kv_server.py" 4000 store &
	server=$!
	wait_for "$examples/kv_client.py" 127.0.0.1 4000 put key </etc/passwd &&
		"$examples/kv_client.py" 127.0.0.1 4000 get key | cmp - /etc/passwd || status=1
	kill "$server"
	wait "$server" && return "$status"
}

blacklisting_is_explained() {
	local status=0

	rmmod homa || return
	echo 'blacklist homa' >/etc/modprobe.d/homa.conf
	fails_with 'installed, but blacklisted' homactl check || status=1
	rm /etc/modprobe.d/homa.conf
	return "$status"
}

same_files() { list_files | diff before -; }
forgotten_by_modprobe() { ! grep -a homa "/lib/modules/$(uname -r)"/modules.*; }

must ip link set lo up
list_files >before
echo "# Linux $(uname -r), Debian $(</etc/debian_version)"

check "the packages install" apt-get install -y ./*.deb
check "DKMS built and installed the module" dkms_installed
check "installing did not load it" is_unloaded
check "homa_test works with no insmod" loads_module homa_test
check "an IPv6 socket loads the module too" loads_module homa_test -6 -s 1
check "so does homactl" loads_module homactl sockets
check "libfabric finds the provider" fi_info -p homa
check "the example builds with pkg-config and runs" example_reaches_server
check "so does the collectives' example" ranks_add_up
check "homad runs" homad key --key key
check "the Python examples run" python_examples_talk
check "homactl explains a module that is barred" blacklisting_is_explained

check "the module loads again" loads_module homactl check
check "the packages go" apt-get purge -y "${PACKAGES[@]}"
check "the module is unloaded" is_unloaded
check "no file is left" same_files
check "modprobe has forgotten it" forgotten_by_modprobe
finish
