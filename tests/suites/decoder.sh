#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The wire decoder under libFuzzer, ASan and UBSan.
# guest: none
. tests/rig/tap.sh

out=build/decoder

# The fuzzer must have got as far as encoding, which only valid packets do.
fuzz() {
	"$out/fuzzer" -seed="${HOMA_SEED:-1}" -runs="${HOMA_DECODER_RUNS:-300000}" \
		-max_len=200 -len_control=0 -use_value_profile=1 -print_coverage=1 \
		-artifact_prefix="$out/" 2>"$out/log" || { tail -n 40 "$out/log"; return 1; }
	grep '^COVERED_FUNC.* homa_wire_encode' "$out/log"
}

# tests/shim/kernel.h stands in for the kernel's headers.
mkdir -p "$out/linux"
touch "$out"/linux/{bitops,build_bug,limits,minmax,string}.h
must clang -g -O1 -Wall -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
	-I"$out" -include tests/shim/kernel.h -o "$out/fuzzer" \
	tests/fuzz/decoder.c homa/policy/wire.c
check "no input breaks the decoder or its promises" fuzz
finish
