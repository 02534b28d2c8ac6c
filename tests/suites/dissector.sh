#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# homa.lua, and the tcpdump filters of the manual, on made-up packets, on our
# own traffic and on that of PlatformLab/HomaModule.
# guest: none
# shellcheck disable=SC2317
. tests/rig/echo.sh

work=build/dissector-test
own=$work/own.pcap
REFERENCE=${HOMA_CAPTURES:-../shared/captures}

# In a guest: both families and both forms, with loss and ICMP errors.
record() {
	local recorder port host

	fabric_wire hosts=2 && echo_server node1 && fabric_netem 1 loss 5% || return
	spawn node0 tcpdump -Z root -i eth0 -s 200 -B 16384 --immediate-mode -U \
		-w /tmp/pcap 2>/tmp/log
	recorder=$!
	wait_for grep -sq listening /tmp/log || return
	for port in 0 4146; do
		setting "udp_port=$port" node0 node1 || return
		for host in node1 node1-6; do
			echoes node0 "$host" -s 100,200k || return
		done
	done
	echoes node0 node1 -s 1100k || return
	# The server has stopped taking UDP, so its host answers with ICMP.
	setting udp_port=0 node1 || return
	! echoes node0 node1-6 && ! echoes node0 node1 || return
	wait_for sh -c 'tcpdump -Z root -nr /tmp/pcap icmp | grep -q .' || return
	kill "$recorder" && wait "$recorder" && cp /tmp/pcap "$own"
}

if [[ ${1-} == record ]]; then
	record
	exit
fi

# shark FILE FILTER FIELD...: a line for each packet.
shark() {
	local field fields=()

	for field in "${@:3}"; do
		fields+=(-e "$field")
	done
	tshark -X lua_script:tools/wireshark/homa.lua -nr "$1" -Y "$2" \
		-T fields -E separator=/s "${fields[@]}" 2>"$work/errors" &&
		! grep -i lua "$work/errors"
}

decodes_all() {
	local carried='ip.proto == 146 || ipv6.nxt == 146 || udp.port == 4146'

	shark "$1" "$carried" homa.type _ws.malformed _ws.lua.error homa.too_short \
		homa.bad_range homa.unknown_type >"$work/types" || return
	echo "$(wc -l <"$work/types") packets"
	[[ -s $work/types ]] && ! grep -vxE '0x1[0-9] *' "$work/types"
}

# packet TYPE BYTES_4_TO_10 ID_BYTE BODY: from port 32768 to 4000, extended.
packet() {
	echo "80000fa0 $2 $1 5306 beef ${time_left-0000} b97d 01020304000000$3 ${4-}" |
		sed 's/ //g; s/../ &/g; s/^/0/; s/^/00000/'
}

make_packets() {
	local plain='00000000 abcd 01'

	time_left=2801 packet 10 "$plain" 06 \
		'00002710 00000578 0000000000000002 0fa1 0003 01 5c 0000 00000064 aabbcc'
	packet 10 '000000c8 abcd 04' 07 '00002710 00000578 0000000000000000 0000 0003 00 00 0000 ffffffff aa'
	packet 11 "$plain" 07 '00001000 05'
	packet 12 '00000bb8 abcd 01' 07 '00000010 00000020 07'
	packet 13 '00000001 abcd 03' 07
	packet 14 "$plain" 07
	packet 15 "$plain" 07 "$(printf %08x 8 7 6 5 4 3 2 1) 0009"
	packet 16 "$plain" 06
	packet 17 "$plain" 07
	packet 18 "$plain" 06 "0002 $(printf %016x%04x 10 1 12 2 14 3 0 0 0 0)"
	packet 11 "$plain" 07 00001000
	packet 10 "$plain" 06 '00000001 00000001 0000000000000000 0000 0000 00 00 0000 00000001 aa'
	packet 1a "$plain" 06
	packet 19 "$plain" 06 000186a0
	packet 12 "$plain" 06 '00000010 00000020'
	packet 13 '00000001 abcd 09' 07 'c803ff 010c 1234 0123456789abcdef'
	packet 10 '00020001 abcd 11' 06 '00000010 00000578 0000000000000000 0000 0003 00 00 0000 ffffffff aa'
	packet 11 "$plain" 07 '00000100 05 020a 00000000ffffff00'
	packet 12 "$plain" 07 'ffffff00 00000020 07 010c 1234 fedcba9876543210 020a 0000000100000100'
	packet 13 '00000001 abcd 13' 07
}

# reads FILE FILTER FIELD... <<<EXPECTED
reads() { diff -b - <(shark "$@" </dev/null || echo failed); }

has_large_message() {
	shark "$own" 'homa.flags.large == 1' homa.message_length | grep -qx 1100000 &&
		shark "$own" 'homa.progress > 500000' homa.progress | grep -q .
}

# Each filter must pick some packets, and the same ones as its twin.
filters_agree() {
	local capture display status=0 count=0

	while IFS='`' read -r _ capture _ display _; do
		count=$((count + 1))
		display=${display//\\|/|}
		tcpdump -Z root --time-stamp-precision=nano -ttnqr - "${capture//\\|/|}" \
			<"$own" 2>/dev/null | cut -d' ' -f1 >"$work/picked"
		[[ -s $work/picked ]] &&
			reads "$own" "!icmp && !icmpv6 && ($display)" frame.time_epoch \
				<"$work/picked" && continue
		echo "'$capture' picks nothing, or differs from '$display'"
		status=1
	done < <(sed -n '/^| Packets | tcpdump/,/^$/p' Documentation/troubleshooting.md |
		grep '`')
	((count)) && return "$status"
}

rm -rf "$work"
mkdir -p "$work"
make_packets >"$work/hex"
must text2pcap -q -i 146 "$work/hex" "$work/native" >/dev/null 2>&1
must text2pcap -q -u 50000,4146 "$work/hex" "$work/udp" >/dev/null 2>&1

check "every type has its summary" reads "$work/native" homa _ws.col.Info <<-EOF
	32768 → 4000 RPC 72623859706101766 DATA 100+3 of 10000 (retransmission)
	32768 → 4000 RPC 72623859706101766 DATA 200+1 of 10000
	32768 → 4000 RPC 72623859706101766 GRANT up to 4096, priority 5
	32768 → 4000 RPC 72623859706101766 RESEND 16+32
	32768 → 4000 RPC 72623859706101766 RPC_UNKNOWN
	32768 → 4000 RPC 72623859706101766 BUSY
	32768 → 4000 RPC 72623859706101766 CUTOFFS version 9
	32768 → 4000 RPC 72623859706101766 FREEZE
	32768 → 4000 RPC 72623859706101766 NEED_ACK
	32768 → 4000 RPC 72623859706101766 ACK and 2 more
	32768 → 4000 RPC 72623859706101766 GRANT
	32768 → 4000 RPC 72623859706101766 DATA 1+1 of 1
	32768 → 4000 RPC 72623859706101766 type 26
	32768 → 4000 RPC 72623859706101766 START_MSG of 100000
	32768 → 4000 RPC 72623859706101766 RESEND 16+32
	32768 → 4000 RPC 72623859706101766 RPC_UNKNOWN
	32768 → 4000 RPC 72623859706101766 DATA 8589934591+1 of 8589934608
	32768 → 4000 RPC 72623859706101766 GRANT up to 4294967552, priority 5
	32768 → 4000 RPC 72623859706101766 RESEND 4294967040+32
	32768 → 4000 RPC 72623859706101766 RPC_UNKNOWN
EOF
check "the fields read right inside UDP" reads "$work/udp" \
	'homa.port == 4000 && frame.number in {1,2,4,5,7,10}' homa.from_server \
	homa.incarnation homa.checksum homa.flags.{checksum,finished,sprayed} \
	homa.{memory_age,unsched_limit,incoming,payload,cutoff,ack.id,ack.port} <<-EOF
	0 0xabcd 0xbeef 1 0 0 24576 1400 aabbcc 2 4001
	1 0xabcd 0xbeef 0 0 1 1400 aa
	1 0xabcd 0xbeef 1 0 0 3000
	1 0xabcd 0xbeef 1 1 0 1
	1 0xabcd 0xbeef 1 0 0 8,7,6,5,4,3,2,1
	0 0xabcd 0xbeef 1 0 0 10,12 1,2
EOF
check "a request shows its time left" reads "$work/native" homa.time_left homa.time_left \
	<<<1049600
check "options are found, past unknown ones" reads "$work/native" homa.identity \
	homa.flags.unserved homa.incarnation_low homa.identity <<-EOF
	1 0x1234 0x0123456789abcdef
	0 0x1234 0xfedcba9876543210
EOF
check "a large message's fields are whole" reads "$work/native" \
	'homa.flags.large == 1 || homa.progress' homa.{type,message_length,offset,progress} <<-EOF
	0x10 8589934608 8589934591
	0x11 4294967552 4294967040
	0x12 4294967040 4294967552
	0x13
EOF
check "faulty packets are flagged, and only those" reads "$work/native" \
	_ws.expert frame.number _ws.expert.message <<-EOF
	11 Packet is shorter than its header
	12 Payload lies outside its message
	13 Unknown packet type
EOF

check "our traffic is recorded" tests/rig/guest --clock icount -- "$0" record
check "all of it decodes" decodes_all "$own"
check "it has a large message, and that message's progress" has_large_message
check "the manual's tcpdump filters match their Wireshark twins" filters_agree

name="the reference module's traffic decodes"
if [[ -d $REFERENCE ]]; then
	must mergecap -w "$work/reference" "$REFERENCE"/*.pcap
	check "$name" decodes_all "$work/reference"
else
	skip "$name" "no captures in $REFERENCE; set HOMA_CAPTURES"
fi
finish
