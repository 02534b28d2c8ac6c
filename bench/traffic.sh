# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# The guest's half of traffic.py, which writes scripts made of these steps.
#
# Every host shares the one CPU, and the clock leaps ahead whenever the guest
# waits for one of the host's files. So once the clients have their start time,
# nothing should load a program.
set -eu
# shellcheck source=tests/rig/fabric.sh
. tests/rig/fabric.sh
# shellcheck source=tests/rig/dilate.sh
. tests/rig/dilate.sh

work=$(mktemp -d)
declare -A commands later
mkfifo /tmp/never
exec {never}<>/tmp/never
modprobe tcp_dctcp
dilate 0
echo 1 >/proc/self/timerslack_ns
echo reno cubic dctcp >/proc/sys/net/ipv4/tcp_allowed_congestion_control

# container N HOST bridged|routed: adds nodeN, behind a veth in host number HOST.
container() {
	local name=node$1 host=node$2 address=10.0.0.$(($1 + 1)) other others=("${!net_id[@]}")
	local inward=$name outward=

	net_namespace "$name" $(($1 + 1))
	net_cable "$name" eth0 "$host" "veth$1" 1500
	net_do_ip "$name" address add "$address/24" dev eth0
	if [[ $3 == bridged ]]; then
		net_do_sh "$host" "ip link | grep -q br0: || ip link add br0 up type bridge"
		net_do_ip "$host" link set eth0 master br0
		net_do_ip "$host" link set "veth$1" master br0
	else
		inward=$host outward=$host
		net_sysctl "$host" net.ipv4.ip_forward 1
		net_do_ip "$host" route add "$address" dev "veth$1"
		net_neighbour "$host" "veth$1" "$name" "$address"
	fi
	for other in "${others[@]}"; do
		[[ $other == node* && $other != "$host" ]] || continue
		net_do_sh "$other" :
		net_neighbour "$other" eth0 "$inward" "$address"
		net_neighbour "$name" eth0 "${outward:-$other}" "10.0.0.${net_id[$other]}"
	done
	net_apply
}

# begin: once the fabric is up.
begin() {
	local name

	rm -rf "$work"
	mkdir "$work"
	clients=() commands=() later=() hosts=() switch='' tcpdump=
	for name in "${!net_id[@]}"; do
		case $name in
		node*)		hosts+=("$name") ;;
		switch | leaf0)	spawn "$name" sleep infinity; switch=$! ;;
		esac
	done
	fabric_watch
}

# configure NAME=VALUE...: sysctls, on every host.
configure() {
	local host

	for host in "${hosts[@]}"; do
		on "$host" sysctl -q "$@"
	done
}

# await LOG TEXT: from the process that was started last.
await() {
	until [[ $(<"$1") == *"$2"* ]]; do
		[[ -d /proc/$! ]] || { cat "$1"; return 1; }
		read -rt 0.1 -u "$never" || true
	done
}

# within CGROUP STEP...: what the step starts stays in that cgroup.
within() {
	mkdir -p "/sys/fs/cgroup/$1"
	echo $$ >"/sys/fs/cgroup/$1/cgroup.procs"
	"${@:2}"
	echo $$ >/sys/fs/cgroup/cgroup.procs
}

# capture HOST in|out|inout: the headers of what enters or leaves the switch at that host's port.
capture() {
	: >"$work/tcpdump"
	spawn switch tcpdump -Z root -n -p -i "port$1" -Q "$2" -s 128 -B 16384 --nano \
		-w "$work/wire.pcap" 2>>"$work/tcpdump"
	tcpdump=$!
	await "$work/tcpdump" listening
}

# serve NAME HOST PROGRAM FLAG...
serve() {
	local log=$work/$1.$2.server.log

	: >"$log"
	spawn "$2" "$3" server "${@:4}" >>"$log" 2>&1
	await "$log" listening
}

# client NAME HOST PROGRAM FLAG...: load it now, and leave it at its prompt.
client() {
	local log=$work/$1.$2.log pipe=/tmp/$1.$2

	[[ -p $pipe ]] || mkfifo "$pipe"
	: >"$log"
	spawn "$2" sh -c "exec $3 <>$pipe" >>"$log" 2>&1
	clients+=("$!")
	commands[$pipe]="client --samples $work/$1.$2.samples ${*:4}"
	await "$log" %
}

# afterwards NAME HOST PHASE FLAG...: what that client does next.
afterwards() {
	later[/tmp/$1.$2]+=$'\n'"client --samples $work/$3.$2.samples ${*:4}"
}

# start LEAD_SECONDS WARMUP_US SHIFT
start() {
	local pipe time=$((EPOCHSECONDS + $1))

	dilate "$3"
	epoch_us=$((time * 1000000 + $2))
	echo "$epoch_us" >"$work/epoch"
	for pipe in "${!commands[@]}"; do
		echo "${commands[$pipe]} --start-at $time${later[$pipe]-}" >"$pipe"
	done
}

# at MICROSECONDS: sleep until that long after the end of the warm-up.
at() {
	local left

	# A sleep may overrun by 0.1%.
	while left=$((epoch_us + $1 - ${EPOCHREALTIME/./})); ((left > 0)); do
		left=$((left - left / 500))
		printf -v left %d.%06d $((left / 1000000)) $((left % 1000000))
		read -rt "$left" -u "$never" || true
	done
}

# timed COMMAND...: notes when it began and ended, in microseconds since the warm-up.
timed() {
	local began=$((${EPOCHREALTIME/./} - epoch_us))

	"$@"
	echo "$began $((${EPOCHREALTIME/./} - epoch_us))" >>"$work/timed"
}

# snapshot NAME: the time, the idle time, and the first switch's byte counts.
snapshot() {
	local idle devices

	read -rN 99999 idle </proc/timer_list || true
	[[ $idle =~ idle_sleeptime\ *:\ *([0-9]+) ]] && idle=${BASH_REMATCH[1]}e-9
	mapfile -s 2 devices <"/proc/$switch/net/dev"
	printf %s "$EPOCHREALTIME $idle"$'\n' "${devices[@]}" >"$work/$1"
}

trace() {
	echo 200000 >"$FABRIC_TRACING/buffer_size_kb"
	echo mono >"$FABRIC_TRACING/trace_clock"
	echo 1 >"$FABRIC_TRACING/events/homa/enable"
	tracing=1
}

# drop_every N HOST: lose every Nth packet that HOST sends.
drop_every() {
	on switch tc -batch - <<-EOF
		qdisc add dev port$2 ingress
		filter add dev port$2 ingress matchall action pass random determ drop $1
	EOF
}

# collect FOLDER
collect() {
	local host pipe

	for pipe in "${!commands[@]}"; do
		echo exit >"$pipe"
	done
	wait "${clients[@]}" || { cat "$work"/*[0-9].log; return 1; }
	dilate 0
	if [[ $tcpdump ]]; then
		# The kernel holds the last packets back for a second or two.
		sleep 3
		kill "$tcpdump"
		wait "$tcpdump"
	fi
	fabric_stats >"$work/ports"
	[[ ! $HOMA_KO ]] || for host in "${hosts[@]}"; do
		on "$host" cat /proc/net/homa_metrics >"$work/$host.metrics"
	done
	[[ ! ${tracing-} ]] || cat "$FABRIC_TRACING/trace" >"$work/trace"
	mkdir -p "$1"
	cp "$work"/* "$1"
}
