#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The suites of tests/kunit, with their nested KTAP flattened.
# guest: --clock icount --append "log_buf_len=4M kunit.enable=1"
. tests/rig/tap.sh

must dmesg --clear
must insmod "${HOMA_KO%/*}/tests/kunit/homa_kunit.ko"
must rmmod homa_kunit
dmesg --notime | awk '
	function result(verdict, name) {
		print verdict, ++count, "-", name
		if (verdict != "ok") {
			printf "%s", notes
			failed = 1
		}
		notes = ""
	}
	/^1\.\./ { planned += substr($0, 4) }
	/^    # Subtest:/ { suite = $3; failed = 0; notes = "" }
	/^    (not )?ok / {
		verdict = $1 == "ok" ? "ok" : "not ok"
		sub(/^ *(not )?ok [0-9]+ /, "")
		result(verdict, suite " " $0)
		next
	}
	/^not ok / && !failed { result("not ok", $4) }
	/^(not )?ok / { finished++ }
	!/^ *ok / { notes = notes "# " $0 "\n" }
	END {
		if (!planned || finished != planned)
			result("not ok", finished + 0 " of " planned + 0 " suites ran")
		print "1.." count
	}'
