# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# The operator's service on the fabric that is up; source fabric.sh first. A rank on nodeN finds
# its agent through HOMA_AGENT=/run/homa/nodeN/agent. The logs are $STEERING/NAME.log.

STEERING=/tmp/steering
HOMAD=$(realpath -m "${BASH_SOURCE[0]%/*}/../../collectives/service/homad")
HOMAD_SERVICE=(nice -n -10 "$HOMAD")	# as its units run it
declare -gA steering_pid=()	# of "planner", and of each node's agent

steering_nodes() {
	local n

	for ((n = 0; ; n++)); do
		[[ ${net_id[node$n]-} ]] || return 0
		echo "node$n"
	done
}

# steering_ports: a line for each spine, with its number and its part of the 64 source ports.
steering_ports() {
	local k paths=0

	while [[ ${net_id[spine$paths]-} ]]; do
		paths=$((paths + 1))
	done
	for ((k = 0; k < paths; k++)); do
		echo "$k $((49152 + 64 * k / paths))-$((49151 + 64 * (k + 1) / paths))"
	done
}

steering_topology() {
	local node rack k ports

	echo '[racks]'
	for node in $(steering_nodes); do
		rack=leaf0
		[[ ${net_delay[leaf1/port${node#node}]-} ]] && rack=leaf1
		echo "$rack = $node"
	done
	echo '[paths]'
	steering_ports | while read -r k ports; do
		echo "spine$k = $ports"
	done
}

# steering_route_paths: the leaves send each path's UDP source ports through its own spine.
# Without this they hash them, so tenants with different ports still meet.
steering_route_paths() {
	local leaf k ports

	for leaf in leaf0 leaf1; do
		net_do_ip "$leaf" rule add priority 10 table main suppress_prefixlength 0
		while read -r k ports; do
			net_do_ip "$leaf" rule add priority 20 ipproto udp sport "$ports" \
				table $((100 + k))
			net_do_ip "$leaf" route add default table $((100 + k)) \
				via "10.0.1.${net_id[spine$k]}" dev "up$k" onlink
		done < <(steering_ports)
	done
	net_apply
}

# steering_start NAME: the planner, or a node's agent.
steering_start() {
	if [[ $1 == planner ]]; then
		spawn node0 "${HOMAD_SERVICE[@]}" planner --key "$STEERING/key" --pins "$STEERING/pins" \
			--topology "$STEERING/topology.conf" 2>>"$STEERING/$1.log"
	else
		"${HOMAD_SERVICE[@]}" agent --key "$STEERING/key" --planner 10.0.0.1 --name "$1" --netns "$1" \
			--socket "/run/homa/$1/agent" 2>>"$STEERING/$1.log" &
	fi
	steering_pid[$1]=$!
}

# steering_ctl ARGUMENT...: homactl, as in "steering_ctl -j job".
steering_ctl() { on node0 homactl -t 30 --key "$STEERING/key" --planner 10.0.0.1 "$@"; }

steering_is_up() {
	local hosts

	hosts=$(steering_ctl job hosts 2>&1) && [[ $hosts != *' no '* ]]
}

# steering_up [LINE...]: starts all, and waits for the agents. The lines end the topology, as in
# '[core]' 'sharing = turns'. Set net.homa.udp_port before, and slow the clock after.
# shellcheck disable=SC2120
steering_up() {
	local name tries

	steering_down
	rm -rf "$STEERING" /run/homa/node*
	"$HOMAD" key --key "$STEERING/key" || return
	{ steering_topology && printf '%s\n' "$@"; } >"$STEERING/topology.conf"
	for name in planner $(steering_nodes); do
		steering_start "$name"
	done
	for ((tries = 0; tries < 300; tries++)); do
		steering_is_up && return
		kill -0 "${steering_pid[planner]}" 2>/dev/null || break
		sleep 0.1
	done
	cat "$STEERING"/*.log >&2
	return 1
}

# steering_end SIGNAL [NAME...]: by default all of them. It waits for their end.
steering_end() {
	local name names=("${@:2}")

	(($# > 1)) || names=("${!steering_pid[@]}")
	for name in "${names[@]}"; do
		kill "-$1" "${steering_pid[$name]}"
		wait "${steering_pid[$name]}"
		unset "steering_pid[$name]"
	done 2>/dev/null || true
}

# steering_kill [NAME...]: with no warning, so terms stay as they are. steering_down restores them.
steering_kill() { steering_end KILL "$@"; }

# shellcheck disable=SC2120
steering_down() { steering_end TERM "$@"; }
