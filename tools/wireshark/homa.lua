-- SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
-- A Wireshark dissector for Homa, on IP protocol 146 and on any UDP port.
-- homa.lua(7) lists the fields.
-- luacheck: read globals base expert Dissector DissectorTable Proto ProtoExpert
-- luacheck: read globals ProtoField UInt64

-- A protocol can be registered only once.
for _, name in ipairs(Dissector.list()) do
	if name == "homa" then
		return
	end
end

local homa = Proto("homa", "Homa Transport Protocol")

local HEADER_LENGTH = 28
local ALL_ONES = 0xffffffff
local ACK_SLOTS = 5
local OPTION_SERVER, OPTION_PROGRESS = 1, 2
local DATA, RESEND, RPC_UNKNOWN = 0x10, 0x12, 0x13
local WORD = 4294967296

local name_of = {
	[0x10] = "DATA", [0x11] = "GRANT", [0x12] = "RESEND",
	[0x13] = "RPC_UNKNOWN", [0x14] = "BUSY", [0x15] = "CUTOFFS",
	[0x16] = "FREEZE", [0x17] = "NEED_ACK", [0x18] = "ACK",
	[0x19] = "START_MSG",
}

local f = {}
local function field(kind, name, label, ...)
	f[name] = ProtoField[kind]("homa." .. name, label, ...)
end

field("uint16", "srcport", "Source port")
field("uint16", "dstport", "Destination port")
field("uint16", "port", "Source or destination port")
field("uint8", "type", "Type", base.HEX, name_of)
field("uint64", "id", "Sender's id")
field("uint64", "rpc", "RPC (the client's id)")
field("bool", "from_server", "From the server", 8, nil, 0x01)
field("uint8", "version", "Extension version", base.DEC, nil, 0x0f)
field("uint16", "incarnation", "Server's incarnation", base.HEX)
field("uint16", "incarnation_low", "Low half of the incarnation", base.HEX)
field("uint64", "identity", "Server's identity", base.HEX)
field("uint8", "flags", "Flags", base.HEX)
field("bool", "flags.checksum", "Checksum present", 8, nil, 0x01)
field("bool", "flags.finished", "Finished", 8, nil, 0x02)
field("bool", "flags.sprayed", "Sprayed (in UDP), or masked (native)", 8, nil, 0x04)
field("bool", "flags.unserved", "Unserved", 8, nil, 0x08)
field("bool", "flags.large", "Large", 8, nil, 0x10)
field("bool", "flags.serving", "Serving", 8, nil, 0x20)
field("bool", "flags.defer", "Defer, or shaped (in DATA)", 8, nil, 0x40)
field("bool", "flags.twice", "Twice", 8, nil, 0x80)
field("uint16", "checksum", "Checksum", base.HEX)
field("uint32", "memory_age", "Memory age (ms)")
field("uint64", "offset", "Offset")
field("uint64", "progress", "Every byte has arrived below")
field("uint8", "priority", "Priority")
field("uint64", "message_length", "Message length")
field("uint32", "incoming", "Bytes sent without a grant")
field("bool", "retransmit", "Retransmission")
field("uint64", "unsched_limit", "Unscheduled limit (bytes)")
field("uint64", "time_left", "Time left (ns)")
field("uint32", "payload_length", "Payload length")
field("bytes", "payload", "Payload")
field("uint32", "resend_length", "Length to resend")
field("uint32", "cutoff", "Cutoff")
field("uint16", "cutoff_version", "Cutoff version")
field("uint16", "ack.count", "Acks besides the header's")
field("uint64", "ack.id", "Acked RPC")
field("uint16", "ack.port", "Its server port")
homa.fields = f

local too_short = ProtoExpert.new("homa.too_short",
	"Packet is shorter than its header", expert.group.MALFORMED,
	expert.severity.ERROR)
local bad_range = ProtoExpert.new("homa.bad_range",
	"Payload lies outside its message", expert.group.MALFORMED,
	expert.severity.ERROR)
local unknown_type = ProtoExpert.new("homa.unknown_type",
	"Unknown packet type", expert.group.UNDECODED, expert.severity.WARN)
homa.experts = { too_short, bad_range, unknown_type }

local function add_ack(packet, tree, at)
	tree:add(f["ack.id"], packet(at, 8))
	tree:add(f["ack.port"], packet(at + 8, 2))
end

-- Lua's own numbers hold 48 bits exactly.
local function add_wide(tree, which, range, value)
	tree:add(which, range, UInt64(value % WORD, math.floor(value / WORD)))
end

-- Returns the bytes of the first option of that kind and at least that size.
local function find_option(packet, at, kind, size)
	while packet(12, 1):uint() % 16 >= 2 and at + 2 <= packet:len() do
		local length = packet(at + 1, 1):uint()

		if length < 2 or at + length > packet:len() then
			return
		end
		if packet(at, 1):uint() == kind and length >= size then
			return packet(at, size)
		end
		at = at + length
	end
end

-- Beside a progress option, the field is the low half of the nearest offset.
local function add_control_offset(packet, tree, options_at)
	local option = find_option(packet, options_at, OPTION_PROGRESS, 10)
	local offset = packet(28, 4):uint()

	if option then
		local progress = option:range(4, 6):uint64():tonumber()

		tree:add(f.progress, option:range(2, 8))
		offset = math.max(progress + (offset - progress + WORD / 2) % WORD - WORD / 2, 0)
	end
	add_wide(tree, f.offset, packet(28, 4), offset)
	return offset
end

-- Each body function adds its type's fields and returns words for the summary.

local function data(packet, tree)
	local large = packet(10, 1):bitfield(3, 1) == 1
	local high_length = large and packet(4, 2):uint() or 0
	local high_offset = large and packet(6, 2):uint() or 0
	local place = packet(not large and packet(52, 4):uint() == ALL_ONES and 4 or 52, 4)
	local length = high_length * WORD + packet(28, 4):uint()
	local offset = high_offset * WORD + place:uint()
	local bytes = packet:reported_len() - 56
	local limit = packet(49, 1):uint()

	add_wide(tree, f.message_length, packet(28, 4), length)
	tree:add(f.incoming, packet(32, 4))
	if packet(36, 8):uint64() ~= UInt64(0) then
		add_ack(packet, tree, 36)
	end
	tree:add(f.cutoff_version, packet(46, 2))
	tree:add(f.retransmit, packet(48, 1))
	if limit ~= 0 then
		tree:add(f.unsched_limit, packet(49, 1),
			UInt64(8 + limit % 8):lshift(math.floor(limit / 8)))
	end
	add_wide(tree, f.offset, place, offset)
	tree:add(f.payload_length, bytes):set_generated()
	if packet:len() > 56 then
		tree:add(f.payload, packet(56))
	end
	if offset + bytes > length then
		tree:add_proto_expert_info(bad_range)
	end
	return string.format(" %.0f+%d of %.0f%s", offset, bytes, length,
		packet(48, 1):uint() ~= 0 and " (retransmission)" or "")
end

local function grant(packet, tree)
	local offset = add_control_offset(packet, tree, 33)

	tree:add(f.priority, packet(32, 1))
	return string.format(" up to %.0f, priority %d", offset, packet(32, 1):uint())
end

local function resend(packet, tree)
	local length = packet(32, 4):uint()
	local offset = add_control_offset(packet, tree, 37)

	tree:add(f.resend_length, packet(32, 4))
	if packet:len() > 36 then
		tree:add(f.priority, packet(36, 1))
	end
	return string.format(" %.0f+%s", offset, length == ALL_ONES and "all" or length)
end

local function cutoffs(packet, tree)
	for level = 0, 7 do
		tree:add(f.cutoff, packet(28 + 4 * level, 4))
			:append_text(" (priority " .. level .. ")")
	end
	tree:add(f.cutoff_version, packet(60, 2))
	return " version " .. packet(60, 2):uint()
end

local function ack(packet, tree)
	local count = math.min(packet(28, 2):uint(), ACK_SLOTS)

	tree:add(f["ack.count"], packet(28, 2))
	for slot = 0, count - 1 do
		add_ack(packet, tree, 30 + 10 * slot)
	end
	return count > 0 and " and " .. count .. " more" or ""
end

local function start_msg(packet, tree)
	add_wide(tree, f.message_length, packet(28, 4), packet(28, 4):uint())
	return " of " .. packet(28, 4):uint()
end

local bodies = {
	DATA = { length = 56, dissect = data },
	GRANT = { length = 33, dissect = grant },
	RESEND = { length = 36, options_at = 37, dissect = resend },
	CUTOFFS = { length = 62, dissect = cutoffs },
	ACK = { length = 80, dissect = ack },
	START_MSG = { length = 32, dissect = start_msg },
}

local function version_2(packet, tree, kind, body)
	if kind ~= DATA then
		local at = body and (body.options_at or body.length) or HEADER_LENGTH
		local option = find_option(packet, at, OPTION_SERVER, 12)

		if option then
			tree:add(f.incarnation_low, option:range(2, 2))
			tree:add(f.identity, option:range(4, 8))
		end
	elseif packet:len() >= 52 then
		local code = packet(16, 2):uint()

		tree:add(f.incarnation_low, packet(50, 2))
		if code ~= 0 then
			tree:add(f.time_left, packet(16, 2),
				UInt64(1024 + code % 1024):lshift(math.min(math.floor(code / 1024), 50)))
		end
	end
end

local function extensions(packet, tree, kind, from_server)
	local flags

	tree:add(f.incarnation, packet(8, 2))
	flags = tree:add(f.flags, packet(10, 1))
	for _, name in ipairs({ "checksum", "finished", "sprayed", "unserved",
				"large", "serving", "defer", "twice" }) do
		flags:add(f["flags." .. name], packet(10, 1))
	end
	tree:add(f.checksum, packet(14, 2))
	if from_server and (kind == RESEND or kind == RPC_UNKNOWN) then
		tree:add(f.memory_age, packet(4, 4))
	end
end

-- Returns the client's id.
local function header(packet, tree, kind)
	local id = packet(20, 8):uint64()
	local from_server = id:lower() % 2 == 1
	local rpc = from_server and id - 1 or id

	tree:add(f.type, packet(11, 1))
	tree:add(f.id, packet(20, 8))
	tree:add(f.rpc, packet(20, 8), rpc):set_generated()
	tree:add(f.from_server, packet(27, 1))
	tree:add(f.version, packet(12, 1))
	if packet(12, 1):uint() % 16 ~= 0 then
		extensions(packet, tree, kind, from_server)
	end
	return rpc
end

local function ports(packet, pinfo, tree)
	tree:add(f.srcport, packet(0, 2))
	tree:add(f.dstport, packet(2, 2))
	tree:add(f.port, packet(0, 2)):set_hidden()
	tree:add(f.port, packet(2, 2)):set_hidden()
	pinfo.cols.info = packet(0, 2):uint() .. " → " .. packet(2, 2):uint()
end

-- A short capture length, or an ICMP error's short quote, is nobody's fault.
local function has(packet, pinfo, tree, length)
	if packet:reported_len() < length and not pinfo.in_error_pkt then
		tree:add_proto_expert_info(too_short)
	end
	return packet:len() >= length
end

local function dissect(packet, pinfo, tree)
	if packet:len() >= 4 then
		ports(packet, pinfo, tree)
	end
	if not has(packet, pinfo, tree, HEADER_LENGTH) then
		return
	end

	local kind = packet(11, 1):uint()
	local rpc = header(packet, tree, kind)
	local name = name_of[kind]
	local body = bodies[name]

	if not name then
		tree:add_proto_expert_info(unknown_type)
	end
	pinfo.cols.info:append(" RPC " .. tostring(rpc) .. " " ..
		(name or "type " .. kind))
	if body and has(packet, pinfo, tree, body.length) then
		pinfo.cols.info:append(body.dissect(packet, tree))
	end
	if name and packet(12, 1):uint() % 16 >= 2 then
		version_2(packet, tree, kind, body)
	end
end

function homa.dissector(packet, pinfo, root)
	pinfo.cols.protocol = "Homa"
	dissect(packet, pinfo, root:add(homa, packet()))
	return packet:len()
end

-- Homa has no fixed UDP port, but its header has three fixed bytes.
local function over_udp(packet, pinfo, root)
	if packet:len() < HEADER_LENGTH or packet(13, 1):uint() ~= 0x06 or
	   packet(18, 2):uint() ~= 0xb97d or not name_of[packet(11, 1):uint()] then
		return false
	end
	homa.dissector:call(packet, pinfo, root)
	return true
end

DissectorTable.get("ip.proto"):add(146, homa)
DissectorTable.get("udp.port"):add_for_decode_as(homa)
homa:register_heuristic("udp", over_udp)
