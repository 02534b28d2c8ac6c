#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# systemd runs the units, with their sandboxes, on a host that is set up as the manual says.
# guest: --kernel stock --clock icount
# shellcheck disable=SC2317
. tests/progs/steering/common.sh

UNITS=/tmp/units
PATH+=:${HOMAD%/*}
export HOMA_AGENT=/run/homa/agent

# Only in a guest is /var/lib a link, so this stops at once anywhere else.
make_writable() {
	unlink /var/lib && mount -t tmpfs etc /etc && ln -s /host/etc/* /etc &&
		rm -f /etc/{homa,hostname,systemd} && mkdir /etc/homa /var/lib &&
		mount -t tmpfs run /run
}

# The host's own units stay out of it.
install_units() {
	local unit target

	mkdir -p "$UNITS/bin" && cp "$HOMAD" tools/homactl/homactl "$UNITS/bin" || return
	for unit in {tools/homactl,collectives/service}/*.service.in; do
		sed "s|@BINDIR@|$UNITS/bin|" "$unit" >"$UNITS/$(basename "$unit" .in)"
	done
	for target in sysinit basic multi-user; do
		printf '[Unit]\nDefaultDependencies=no\n' >"$UNITS/$target.target"
	done
	echo "Wants=$(cd "$UNITS" && echo *.service)" >>"$UNITS/multi-user.target"
	mkdir "$UNITS/service.d"
	printf '[Service]\nStandardOutput=append:/tmp/%%N.log\n' >"$UNITS/service.d/log.conf"
}

has_booted() { read -r init <"/proc/$1/task/$1/children"; ctl is-active multi-user.target; }
ctl() { nsenter --target "$init" --pid --mount systemctl --no-pager "$@"; }

boot() {
	SYSTEMD_UNIT_PATH=$UNITS SYSTEMD_GENERATOR_PATH=/none SYSTEMD_LOG_TARGET=kmsg \
		unshare --pid --fork --mount-proc /lib/systemd/systemd --unit=multi-user.target &
	soon has_booted $! >/dev/null
}

# on_host COMMAND...: what the units have logged shows if it fails.
on_host() { "$@" || { tail /tmp/homa-*.log && false; }; }

is_steered() { terms_are 'a 9 - none all' && says ' a +0 +2 +1 +9 .* yes ' homactl job; }

# survives UNIT: systemd replaces it once it is killed.
survives() {
	local before

	before=$(ctl show -P MainPID "$1") && ctl kill -s KILL "$1" &&
		soon without "^($before|0)\$" ctl show -P MainPID "$1" && soon is_steered
}

must make_writable
must install_units
printf '[a]\ncgroup = /a\nweight = 3\n' >/etc/homa/tenants.conf
printf '[racks]\nr1 = guest\n' >/etc/homa/topology.conf
echo HOMA_PLANNER=127.0.0.1 >/etc/homa/steering.env
must homad key
must mkdir /sys/fs/cgroup/a
must boot

check "the tenants' policy is applied at boot" on_host soon terms_are 'a 3 - none all'
check "the agent reaches the planner" on_host soon says 'guest +r1 +yes' homactl job hosts
(in_cgroup /a && for rank in 0 1; do "$PROGS/visitor" join job "$rank" 2 & done) >>/tmp/plans
check "ranks get their plan" on_host soon says $'^0,1\n0,1$' cat /tmp/plans
check "the planner can store a pin" on_host homactl job pin a --weight 9
check "and the agent can apply it" on_host soon is_steered
check "a killed planner comes back, with its pins" on_host survives homa-planner

echo 'r2 = other' >>/etc/homa/topology.conf
must ctl reload homa-planner
check "a reload reads the topology" on_host soon says 'other +r2 +no' homactl job hosts
echo '[rubbish]' >>/etc/homa/topology.conf
check "and fails if that is bad" fails_with failed ctl reload homa-planner

printf '[a]\ncgroup = /a\nweight = 4\n' >/etc/homa/tenants.conf
must ctl reload homa-tenants
check "a new policy leaves the pin in force" on_host is_steered
must ctl stop homa-agent
check "and holds once the agent is stopped" on_host terms_are 'a 4 - none all'
finish
