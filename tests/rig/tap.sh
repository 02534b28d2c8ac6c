# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# TAP for shell suites. End a suite with "finish".

tap_count=0
tap_failures=0

# check NAME COMMAND...: COMMAND runs in this shell. Its output shows on failure.
check() {
	local line log=${TMPDIR:-/tmp}/tap.$$.$((++tap_count))

	if "${@:2}" >"$log" 2>&1; then
		echo "ok $tap_count - $1"
		return
	fi
	tap_failures=$((tap_failures + 1))
	echo "not ok $tap_count - $1"
	echo "# failed: ${*:2}"
	while IFS= read -r line || [[ $line ]]; do
		echo "# $line"
	done <"$log"
}

# skip NAME REASON
skip() { echo "ok $((++tap_count)) - $1 # SKIP $2"; }

# must COMMAND...: set-up without which the rest of the suite means nothing.
must() {
	"$@" && return
	echo "Bail out! failed: $*"
	exit 1
}

finish() {
	echo "1..$tap_count"
	exit $((tap_failures > 0))
}

# fails_with PATTERN COMMAND...: COMMAND fails, and says why.
fails_with() {
	local output

	output=$("${@:2}" 2>&1) && { echo "succeeded: $output"; return 1; }
	echo "$output"
	[[ $output =~ $1 ]]
}

# wait_for COMMAND...: until it succeeds, for at most a minute.
wait_for() {
	local deadline=$((SECONDS + 60))

	until "$@"; do
		((SECONDS < deadline)) || { echo "gave up on: $*" >&2; return 1; }
		sleep 0.1
	done
}

# metric NODE NAME: a counter, summed over CPUs. NODE "." is this namespace.
metric() {
	local run=(on "$1")

	[[ $1 == . ]] && run=()
	# shellcheck disable=SC2016
	"${run[@]}" awk -v name="$2" '
		$1 == name { sum += $2; found = 1 }
		END {
			if (found)
				printf "%.0f\n", sum
			else
				print "no counter " name >"/dev/stderr"
			exit !found
		}
	' /proc/net/homa_metrics
}

# metric_is NODE NAME OPERATOR NUMBER, as in: metric_is node0 resent_bytes -eq 0
metric_is() {
	local value

	value=$(metric "$1" "$2") || return
	echo "$2 of $1 is $value"
	test "$value" "$3" "$4"
}
