#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# "homactl tenant" sets what it is told to, refuses the rest, and reports use.
# The script runs itself in a guest, and then gives jq and promtool what that
# has left, since they are slow to emulate.
# guest: none
# shellcheck disable=SC2317,SC2016
. tests/rig/echo.sh
. tests/rig/homactl.sh

dir=build/test/homactl-tenants
file=/tmp/tenants.conf
ODD_CGROUP=$'/q"b\\c,d} é\e\xff'
printf -v LONG_NAME 'n%062d' 1
printf -v LONG_CGROUP '/%0250d' 1 2 3 4
LONG_CGROUP+=/012345678901234567	# 1,023 bytes in all

EVERYTHING='[a]
cgroup = /jobs/a
weight = 3
rate = 5gbit
priorities = 4-7
period = 5ms
windows = 0-2ms,3ms-3500us
paths = 49152-49167,49200
[b]
netns = node1
rate = none
paths = all
'
A='a 3 5gbit 4-7 5ms 0-2ms,3ms-3500us 49152-49167,49200 cgroup /jobs/a'
B='b 1 none 0-7 - none all netns node1'

tenant() { homactl tenant "$@"; }
keep_json() { homactl -j tenant "${@:2}" >"$dir/$1.json"; }

# policy_is LINE...: those are the table's lines, without its figures of use.
policy_is() {
	local words lines=

	tenant >/tmp/table || return
	while read -ra words; do
		[[ ${words[0]} == Tenant ]] || lines+="${words[*]:0:7} ${words[*]:14}"$'\n'
	done </tmp/table
	echo "$lines"
	[[ ${lines%$'\n'} == "$(IFS=$'\n' && echo "$*")" ]]
}

# sets 'OPTION...' LINE: for tenant "a", which is the only one.
# shellcheck disable=SC2086
sets() { tenant set a $1 && policy_is "$2"; }

# apply TEXT, which may have printf's escapes
apply() { printf %b "$1" >"$file" && tenant apply "$file"; }

# applies TEXT LINE...
applies() { apply '' && apply "$1" && policy_is "${@:2}"; }

# refuses LINE PATTERN TEXT
refuses() { fails_with "^homactl: $file:$1: [^"$'\n'"]*$2[^"$'\n'"]*\$" apply "$3"; }

# refuses_values KEY VALUE...
refuses_values() {
	local value

	for value in "${@:2}"; do
		fails_with "^homactl: --$1 must be .*, not '" tenant set a "--$1" "$value" || return
	done
}

# rates_are TEXT SHOWN...
rates_are() {
	while (($#)); do
		tenant set a --rate "$1" && says " $2 " tenant show a || return
		shift 2
	done
}

# cgroups_are PATH SPELLING...
cgroups_are() {
	local spelling

	for spelling in "${@:2}"; do
		without . with_errors tenant set a --cgroup "$spelling" &&
			says " cgroup $1\$" tenant show a || return
	done
}

with_errors() { "$@" 2>&1; }

in_cgroup() { (echo "$BASHPID" >"/sys/fs/cgroup/$1/cgroup.procs" && "${@:2}"); }

command_line() {
	check "there is no tenant at first" says '^\[ *\]$' homactl -j tenant
	check "a new tenant has the defaults" sets '--cgroup /jobs/a' \
		'a 1 none 0-7 - none all cgroup /jobs/a'
	check "set takes every setting" sets '--weight 3 --rate 5gbit --priorities 4-7 --period 5ms
		--windows 0-2ms,3ms-3500us --paths 49152-49167,49200' "$A"
	check "and changes only what is given" sets '--weight 10000' "${A/a 3/a 10000}"
	check "none and all undo settings" sets '--rate none --priorities all --windows none --paths all' \
		'a 10000 none 0-7 - none all cgroup /jobs/a'
	check "ranges may be single, and times fractions" sets '--weight 1 --priorities 7
		--period 0.01s --windows 0.1ms-2500usec --paths 49215,49152,49153' \
		'a 1 none 7-7 10ms 100us-2500us 49152-49153,49215 cgroup /jobs/a'
	check "rates have tc's units" rates_are 2.5Gbit 2500mbit 1mbps 8mbit 1kibps 8192bit \
		'8 kbit' 8kbit
	check "a cgroup may be spelt in any way" cgroups_are /jobs/a jobs/a /jobs//a/ \
		/sys/fs/cgroup/jobs/a
	check "as may the root" cgroups_are / / /sys/fs/cgroup/
	check "one that is not there yet gets a notice" says \
		'^homactl: cgroup /sys/fs/cgroupies does not exist yet[a-z; ]*$' \
		with_errors tenant set a --cgroup /sys/fs/cgroupies
	check "a tenant can move to a namespace" sets '--netns /run/netns/node0 --rate none
		--windows none --paths all' 'a 1 none 7-7 - none all netns /run/netns/node0'
	check "remove removes it" eval 'tenant remove a && policy_is'
}

bad_command_line() {
	check "bad weights" refuses_values weight 0 10001 1.5 -1 '' 18446744073709551617
	check "bad rates" refuses_values rate 5000000 5g 0 7kbit 5% 99999999999tbit '1gbit 2'
	check "bad priorities" refuses_values priorities 8 7-4 4-
	check "bad periods" refuses_values period 5000 99us 11s 100.5us
	check "bad windows" refuses_values windows 1-2ms 2ms 0-1ms, 0-4294968296us \
		"$(printf '%dms-%dms,' {1..16})17ms-18ms"
	check "bad paths" refuses_values paths 49151 49152-49216 ''
	check "bad cgroups" refuses_values cgroup '' /jobs/../a
	check "a bad name" fails_with "name must be .* not 'a b'" tenant set 'a b' --cgroup /x
	check "two places" fails_with 'not both' tenant set a --cgroup /x --netns node0
	check "a missing namespace" fails_with "'gone' does not exist" tenant set a --netns gone
	check "another kind of namespace" fails_with 'not a network namespace' \
		tenant set a --netns /proc/self/ns/uts
	check "the kernel's reason is given" fails_with '^homactl: tenant a: .*[Ww]indow' \
		tenant set a --period 1ms
	check "an unknown tenant is not shown" fails_with "no tenant 'c'" tenant show c
	check "nor removed" fails_with "no tenant 'c'" tenant remove c
	check "a missing name" fails_with 'set needs a NAME' tenant set --weight 2
	check "a setting without set" fails_with "only for 'tenant set'" tenant remove a --weight 2
	check "a user may not change policy" fails_with 'need root' \
		"${NOBODY[@]}" homactl tenant set a --weight 2
	check "nor may root in a container" fails_with 'need root' on node0 homactl tenant remove a
	check "nor see it" fails_with 'need root' on node0 homactl tenant
	check "none of that changed anything" policy_is "$A" "$B"
}

# many COUNT
many() { for ((i = 1; i <= $1; i++)); do printf '[t%d]\ncgroup = /%0200d\n' "$i" "$i"; done; }

files() {
	local messy=${EVERYTHING//$'\n'/' \t# note\r\n\r\n  '}

	messy=${messy/weight = /WEIGHT=}
	messy=${messy/gbit/ GBit}
	messy=${messy/none/None}
	messy=${messy/2ms,/2MS , }
	check "BOM, CRLF, case, indents and comments do not matter" applies \
		"\xef\xbb\xbf${messy/\[b\]/; [c]\\n[ b ]}" "$A" "$B"
	check "a file replaces the whole policy" eval 'apply "[a]\ncgroup = /x" &&
		policy_is "a 1 none 0-7 - none all cgroup /x"'
	check "the longest names and paths are kept whole" applies \
		"[$LONG_NAME]\ncgroup = $LONG_CGROUP\n[${LONG_NAME%1}2]\ncgroup = /x" \
		"$LONG_NAME 1 none 0-7 - none all cgroup $LONG_CGROUP" \
		"${LONG_NAME%1}2 1 none 0-7 - none all cgroup /x"
	check "missing namespaces get notices" says "$file:2: .*'x' does not exist.*$file:4: .*'y'" \
		with_errors apply "[x]\nnetns = x\n[y]\nnetns = y\n$EVERYTHING"
	check "and the rest holds" policy_is "$A" "$B" 'x 1 none 0-7 - none all netns x (missing)' \
		'y 1 none 0-7 - none all netns y (missing)'
	many 4096 >/tmp/many
	check "4,096 tenants are applied, from the standard input" tenant apply - </tmp/many
	must keep_json many
}

bad_files() {
	check "a bad value" refuses 3 'rate must be' '[c]\ncgroup = /c\nrate = 5\n'
	check "an unknown key" refuses 2 "unknown key 'wieght'" '[c]\nwieght = 2\n'
	check "a key outside a section" refuses 1 'before any' 'weight = 2\n[c]\n'
	check "a line with no key, before another fault" refuses 3 'expected' \
		'[c]\npaths = 49152\n  49153\nweight = 0\n'
	check "text after a heading" refuses 1 'expected' '[c] weight = 2\n'
	check "a repeated key" refuses 3 'on line 2' '[c]\nweight = 1\nWeight = 1\n'
	check "a repeated section" refuses 3 'on line 1' '[c]\ncgroup = /c\n[c]\nweight = 2\n'
	check "an empty section" refuses 3 'tenant d: ' '[c]\ncgroup = /c\n[d]\n[e]\ncgroup = /e\n'
	check "a long name" refuses 1 'name must be' "[${LONG_NAME}x]\ncgroup = /c\n"
	check "a long path" refuses 2 'longer than 1023' "[c]\ncgroup = ${LONG_CGROUP}x\n"
	check "a long line" refuses 1 'line is longer' "#$LONG_CGROUP$LONG_CGROUP$LONG_CGROUP$LONG_CGROUP.."
	check "UTF-16" refuses 1 'UTF-8' '\xff\xfe[\0c\0]\0'
	check "lines that end in CR alone" refuses 1 'CRLF' '# policy\r[c]\rcgroup = /c\r'
	check "windows that the kernel refuses" refuses 4 'tenant d: .*[Ww]indow' \
		'[c]\ncgroup = /c\n\n[d]\ncgroup = /d\nperiod = 1ms\nwindows = 0-2ms\n[e]\ncgroup = /e'
	check "one cgroup twice" refuses 3 'tenant d: ' '[c]\ncgroup = /c\n[d]\ncgroup = c/\n'
	check "one namespace by two names" refuses 3 'tenant d: ' \
		"[c]\nnetns = node1\n[d]\nnetns = /proc/$server/ns/net\n"
	check "a refusal at the end of a large file" fails_with ':8191: tenant t4096: ' \
		tenant apply <(head -n -1 /tmp/many)
	check "too many tenants" fails_with ':8193: .*at most 4096' \
		tenant apply <(cat /tmp/many - <<<'[more]')
	check "a folder" fails_with 'cannot read /tmp' tenant apply /tmp
	check "none of that changed anything" policy_is "$A" "$B"
}

# Sockets belong to a cgroup's tenant on node0, and to a namespace's on node1.
use() {
	local inside=(in_cgroup jobs/a on node0 "${NOBODY[@]}" homactl) command

	must apply '[007]\ncgroup = /jobs/a\nrate = 20mbit\n[b]\nnetns = node1\n'
	must tenant set null --cgroup "$ODD_CGROUP" 2>/dev/null
	must in_cgroup jobs/a echoes node0 node1 -q -s 500000 -n 2
	must keep_json use
	must keep_json one show b
	must homactl -A prometheus >"$dir/host.prom"
	check "the table has bytes and RPCs" says $'\n''007 .* [0-9]{7} +[0-9]{7} +2 +0 ' tenant
	check "and no control character" says 'cgroup /q"b\\c,d\} \?{4}$' tenant show null

	must echo_server node0	# which the tenant now shares
	for command in peers counters histograms; do
		check "a tenant is told why it has no $command" fails_with 'tenant is not permitted' \
			"${inside[@]}" "$command"
	done
	check "its check finds no false fault" says 'note +tenant.*ok +reach.*ok +server' \
		"${inside[@]}" check -t 60 node1:4000
	must "${inside[@]}" prometheus >"$dir/inside.prom"
}

# saved NAME CONDITION
saved() { iconv -f UTF-8 -t UTF-8 "$dir/$1.json" | jq -en "input | $2" || ! head -c 2000 "$dir/$1.json"; }

# scraped SERIES KEY DIVISOR: tenant 007 has the same figure as in JSON.
scraped() {
	local value

	value=$(sed -n "s/^homa_tenant_$1{tenant=\"007\"} //p" "$dir/host.prom")
	saved use "(.[0].$2 / $3 - $value | fabs) < 1e-9"
}

promtool_accepts() { tests/rig/promtool check metrics <"$1"; }

if (($#)); then
	must fabric_pair
	must echo_server node1
	must mkdir -p /sys/fs/cgroup/jobs/a
	command_line
	files
	must apply "$EVERYTHING"
	must keep_json everything
	bad_command_line
	bad_files
	use
	exit 0
fi
rm -rf "$dir"
mkdir -p "$dir"
must tests/rig/promtool --version >&2
read -ra flags <<<"${GUEST_FLAGS-}"
tests/rig/guest --cpus 1 "${flags[@]}" -- "$0" guest | tee "$dir/guest.tap"
((PIPESTATUS[0] == 0)) || must false the guest
tap_count=$(grep -cE '^(not )?ok' "$dir/guest.tap")

check "JSON has every setting" saved everything '.[0] == {
	name: "a", cgroup: "/jobs/a", weight: 3, rate_bits_per_second: 5e9,
	low_priority: 4, high_priority: 7, period_us: 5000,
	windows: [{start_us: 0, end_us: 2000}, {start_us: 3000, end_us: 3500}],
	paths: [range(49152; 49168), 49200], sockets: 0, sent_bytes: 0, received_bytes: 0,
	client_rpcs: 0, server_rpcs: 0, send_wait_ns: 0, receive_wait_ns: 0}'
check "and all 4,096 tenants, in order" saved many 'map(.name) == [range(1; 4097) | "t\(.)"]'
check "and use, by cgroup" saved use '.[0] | .client_rpcs == 2 and .server_rpcs == 0 and
	.sent_bytes >= 1e6 and .received_bytes >= 1e6 and .send_wait_ns > 0'
check "and by namespace" saved one 'map([.netns, .sockets, .client_rpcs, .server_rpcs,
	.sent_bytes >= 1e6]) == [["node1", 1, 0, 2, true]]'
check "text stays text" saved use '[.[].name, .[2].cgroup] ==
	["007", "b", "null", "/q\"b\\c,d} é\u001b?"]'
check "Prometheus has the same bytes" scraped sent_bytes_total sent_bytes 1
check "RPCs" scraped client_rpcs_total client_rpcs 1
check "waiting time" scraped send_wait_seconds_total send_wait_ns 1e9
check "and cap" scraped rate_limit_bytes_per_second rate_bits_per_second 8
check "its labels are escaped" grep -Fx \
	$'homa_tenant_info{tenant="null",cgroup="/q\\"b\\\\c,d} é\e?"} 1' "$dir/host.prom"
check "a tenant's scrape has sockets" grep '^homa_sockets ' "$dir/inside.prom"
check "but nothing that is hidden" without 'homa_(tenant|peer|packets)' cat "$dir/inside.prom"
for name in host inside; do
	check "promtool accepts the scrape '$name'" promtool_accepts "$dir/$name.prom"
done
finish
