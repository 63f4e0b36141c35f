/* The encoded pointers of .eh_frame, which the Linux Standard Base calls DW_EH_PE. */
#pragma once

#include "libop/bytes.h"

/* A format in the low four bits, and above them what it counts from. */
enum op_eh_encoding {
	OP_EH_FORMAT = 0x0f,
	OP_EH_NATIVE = 0x00,
	OP_EH_ULEB128 = 0x01,
	OP_EH_UDATA2 = 0x02,
	OP_EH_UDATA4 = 0x03,
	OP_EH_UDATA8 = 0x04,
	OP_EH_SLEB128 = 0x09,
	OP_EH_SDATA2 = 0x0a,
	OP_EH_SDATA4 = 0x0b,
	OP_EH_SDATA8 = 0x0c,
	OP_EH_FROM_HERE = 0x10,
	OP_EH_OMITTED = 0xff,
};

/* Signed LEB128. */
static inline int64_t op_take_signed_varint(struct op_cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = op_take_u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if ((byte & 0x40) && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return (int64_t)value;
	}
	cursor->bad = true;
	return 0;
}

/* By its format alone. `wide` is for a 64-bit file. */
static inline uint64_t op_take_eh_number(struct op_cursor *in, uint8_t encoding, bool wide)
{
	switch (encoding & OP_EH_FORMAT) {
	case OP_EH_NATIVE:
		return wide ? op_take_u64(in) : op_take_u32(in);
	case OP_EH_ULEB128:
		return op_take_varint(in);
	case OP_EH_SLEB128:
		return (uint64_t)op_take_signed_varint(in);
	case OP_EH_UDATA2:
		return op_take_u16(in);
	case OP_EH_SDATA2:
		return (uint64_t)(int16_t)op_take_u16(in);
	case OP_EH_UDATA4:
		return op_take_u32(in);
	case OP_EH_SDATA4:
		return (uint64_t)(int32_t)op_take_u32(in);
	case OP_EH_UDATA8:
	case OP_EH_SDATA8:
		return op_take_u64(in);
	default:
		in->bad = true;
		return 0;
	}
}

/* `here` is the link-time address of the cursor's next byte. */
static inline uint64_t op_take_eh_pointer(struct op_cursor *in, uint8_t encoding, bool wide,
					  uint64_t here)
{
	uint64_t value = op_take_eh_number(in, encoding, wide);

	if ((encoding & ~OP_EH_FORMAT) == OP_EH_FROM_HERE)
		value += here;
	else if (encoding & ~OP_EH_FORMAT)
		in->bad = true;
	return wide ? value : (uint32_t)value;
}
