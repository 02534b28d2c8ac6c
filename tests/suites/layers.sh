#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# guest: none
# tests/layers, on a small clean tree and on that tree with one fault added.
# shellcheck disable=SC2317
. tests/rig/tap.sh

tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT

# add FILE LINE [FILE LINE]...
add() {
	while (($#)); do
		mkdir -p "$(dirname "$tree/$1")"
		printf '%b\n' "$2" >>"$tree/$1"
		shift 2
	done
}

plant() {
	find "$tree" -mindepth 1 -delete
	add include/uapi/linux/homa.h '' \
		homa/base/clock.h '#include <linux/ktime.h>' \
		homa/policy/srpt.h '#include <linux/homa.h>' \
		homa/policy/grant.h '#include "srpt.h"' \
		homa/net/peer.h '#include "../policy/grant.h"' \
		homa/api/socket.h '#include "homa/net/peer.h"' \
		lib/homa.h '#include <linux/homa.h>\nint homa_fd(void);' \
		lib/fd.c '#include "homa.h"\nint homa_fd(void)\n{\n}' \
		tools/common/cli.h '#include <homa.h>' \
		tools/one/main.c '#include "cli.h"\nint one(void)\n{\n}' \
		util/two/two.h '' \
		provider/low.h 'int low(void);' \
		provider/low.c '#include "low.h"\nint low(void)\n{\nhoma_fd();\n}' \
		provider/high.h 'int high(void);' \
		provider/high.c '#include "low.h"\nint level __read_mostly = 1;' \
		provider/high.c 'int high(void)\n{\nreturn low();\n}' \
		"$@"
}

# accepts [FILE LINE]...
accepts() { plant "$@" && tests/layers "$tree"; }

# refuses PATTERN FILE LINE [FILE LINE]...
refuses() { plant "${@:2}" && fails_with "$1" tests/layers "$tree"; }

# forbids FILE NAME TARGET: FILE may not include NAME, which is TARGET.
forbids() { refuses "$1 includes $3, but" "$1" "#include $2"; }

check "a clean tree passes" accepts
check "comments, strings and members are not uses" accepts provider/low.c \
	'/*\n#include "high.h"\n*/\nint f(void)\n{\nx->high("high()"); // high()\n}'
check "a static function may share a name" accepts provider/low.c \
	'static int high(void)\n{\n}\nint f(void)\n{\nhigh();\n}'
check "so may a function of another program" accepts \
	provider/high.c 'int one(void)\n{\n}' provider/top.c 'int f(void)\n{\none();\n}'

for folder in homa/net lib provider tools/one util/two; do
	check "an include cycle in $folder" \
		refuses "cycle:.*$folder/b.h includes $folder/c.h" \
		"$folder/a.c" '#include "b.h"' "$folder/a.h" '' \
		"$folder/b.h" '#include "c.h"' "$folder/c.c" '#include "a.h"' \
		"$folder/c.h" ''
done

up='cycle:.*provider/low.c uses high of provider/high.c'
call='int f(void)\n{\nreturn high();\n}'
check "a cycle behind a catch-all header" refuses "$up" \
	provider/all.h 'int high(void);' provider/low.c "#include \"all.h\"\n$call"
check "a cycle behind a prototype" refuses "$up" \
	provider/low.c "int high(void);\n$call"
check "a cycle through a table of functions" refuses "$up" \
	provider/low.c 'int high(void);\nstatic struct ops ops = { .run = high };'
check "a cycle through a macro" refuses 'cycle:.*low.h uses high' \
	provider/low.h '#define UP() high()'
check "a cycle through a variable" refuses 'cycle:.*low.c uses level' \
	provider/low.c 'extern int level;\nint f(void)\n{\nreturn level;\n}'
check "a prototype of a higher layer's function" \
	refuses 'lib/fd.c uses high of provider/high.c, but' \
	lib/fd.c 'int f(void)\n{\nint high(void);\nreturn high();\n}'

lower=policy
for upper in base msg net sched rpc api; do
	check "homa/$lower is below homa/$upper" \
		refuses "homa/$lower/a.c includes homa/$upper/b.h, but" \
		"homa/$lower/a.c" "#include \"homa/$upper/b.h\"" "homa/$upper/b.h" ''
	lower=$upper
done
check "a relative include cannot go up either" \
	forbids homa/net/a.c '"../api/socket.h"' homa/api/socket.h
check "policy cannot use base" \
	forbids homa/policy/a.c '"../base/clock.h"' homa/base/clock.h
for header in linux/{skbuff,spinlock,mutex,ktime,hrtimer,jiffies,timekeeping}.h \
	net/sock.h; do
	check "policy cannot use $header" refuses "policy/a.c includes $header" \
		homa/policy/a.c "#include <$header>"
done
check "an unknown folder of the module" refuses 'homa/edge/a.c: ' homa/edge/a.c ''
check "a module file in no folder" refuses 'homa/a.h: ' homa/a.h ''

check "include is below lib" forbids include/a.h '<homa.h>' lib/homa.h
check "lib is below tools/common" forbids lib/a.c '"cli.h"' tools/common/cli.h
check "tools/common is below the programs" \
	forbids tools/common/a.c '"../../provider/low.h"' provider/low.h
check "programs are apart" forbids tools/one/a.c '"util/two/two.h"' util/two/two.h
check "the module cannot use user space" forbids homa/api/a.c '<homa.h>' lib/homa.h
check "user space cannot use the module" \
	forbids provider/a.c '"../homa/policy/srpt.h"' homa/policy/srpt.h
check "a header that cannot be placed" refuses 'tools/one/a.c includes low.h' \
	tools/one/a.c '#include "low.h"'

find "$tree" -mindepth 1 -delete
check "an empty tree" fails_with 'no C files' tests/layers "$tree"
finish
