# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034
# For the suites that judge what homactl says.

NOBODY=(setpriv --reuid=65534 --regid=65534 --clear-groups)
EXHIBIT=tests/progs/homactl/exhibit

# says PATTERN COMMAND...: COMMAND succeeds, and prints PATTERN.
says() {
	local output

	output=$("${@:2}") || { echo "failed: $output"; return 1; }
	echo "$output"
	[[ $output =~ $1 ]]
}

# without PATTERN COMMAND...: COMMAND succeeds, and does not print PATTERN.
without() {
	local output

	output=$("${@:2}") || { echo "failed: $output"; return 1; }
	echo "$output"
	[[ ! $output =~ $1 ]]
}

# json NODE WORDS CONDITION
# shellcheck disable=SC2086
json() { on "$1" homactl -j $2 | tee /dev/stderr | jq -en "[input, inputs][-1] | $3"; }

# ready COMMAND...: starts it, and waits for its first line. Its id is left in $started.
ready() {
	local output

	exec {output}< <(exec "$@")
	started=$!
	read -ru "$output"
}

# exhibit NODE PORT KIND...: see tests/progs/homactl/exhibit.c.
exhibit() { ready nsenter --net="/run/netns/$1" "$EXHIBIT" "${@:2}"; }

# end PID...
end() {
	local pid

	kill -9 "$@"
	for pid; do
		wait "$pid" 2>/dev/null
	done
	return 0
}

# has_unread NODE COUNT
has_unread() { [[ $(on "$1" homactl rpcs | grep -c ' server .* read$') == "$2" ]]; }

is_calling() { [[ $(on "$1" homactl rpcs) == *' client '* ]]; }

# calling NODE ARGUMENT...: starts a client, and waits for its first call. Its id is left in $!.
calling() {
	spawn "$1" homa_test client -q "${@:2}"
	must wait_for is_calling "$1"
}

# loses NODE PER_THOUSAND: of the Homa packets that reach it, evenly. 0 mends it.
loses() {
	on "$1" nft "flush ruleset; table inet loss { chain c {
		type filter hook input priority 0
		meta l4proto { 146, udp } numgen inc mod $((1000 / ($2 ? $2 : 1))) < $(($2 > 0)) drop
	}; }"
}
