#include "isa/aarch64/memory_access.h"

#include "isa/aarch64/aarch64.h"

static uint32_t general_bit(unsigned number)
{
	return number < SP ? 1U << number : 0;
}

static void set_displacement(struct memory_access *access, uint32_t word, unsigned low, unsigned bits, unsigned unit)
{
	access->displacement = signed_field(word, low, bits) * unit;
	access->displacement_mask = ((1U << bits) - 1) << low;
}

static void decode_literal(uint32_t word, struct memory_access *access)
{
	unsigned kind = field(word, 30, 2);
	access->base = NO_REGISTER;
	access->is_load = kind != 3;
	access->is_signed = kind == 2 && !access->is_vector;
	access->is_64_bit = kind != 0;
	access->bytes = (uint16_t)(access->is_signed ? 4 : 4U << kind % 3);
	set_displacement(access, word, 5, 19, WORD_BYTES);
}

static void decode_pair(uint32_t word, struct memory_access *access)
{
	static const enum writeback writebacks[] = { WRITEBACK_NONE, WRITEBACK_AFTER, WRITEBACK_NONE,
						     WRITEBACK_BEFORE };
	unsigned kind = field(word, 30, 2);
	access->is_load = field(word, 22, 1);
	access->is_store = !access->is_load;
	access->is_signed = kind == 1 && access->is_load && !access->is_vector;
	access->is_64_bit = kind != 0;
	bool stores_tag = kind == 1 && access->is_store && !access->is_vector; /* stgp */
	access->bytes = (uint16_t)(access->is_vector ? 4U << kind : 4U << (kind >= 2 || stores_tag));
	access->data[access->data_count++] = (int8_t)field(word, 10, 5);
	access->writeback = writebacks[field(word, 23, 2)];
	set_displacement(access, word, 15, 7, stores_tag ? 16 : access->bytes);
}

/* The size and direction of ldr, str and their kin, which all have them in the same bits. */
static void decode_size(uint32_t word, struct memory_access *access)
{
	unsigned size = field(word, 30, 2), kind = field(word, 22, 2);
	if (access->is_vector) {
		access->bytes = (uint16_t)(kind >= 2 ? 16 : 1U << size);
		access->is_load = kind % 2;
		access->is_store = !access->is_load;
		return;
	}
	access->bytes = (uint16_t)(1U << size);
	access->is_store = kind == 0;
	access->is_load = kind != 0 && !(size == 3 && kind >= 2);
	access->is_signed = kind >= 2;
	access->is_64_bit = size == 3 || kind == 2;
}

/* LSE's operations, such as ldadd and swp; and ldapr, which shares their encoding. */
static void decode_atomic(uint32_t word, struct memory_access *access)
{
	access->bytes = (uint16_t)(1U << field(word, 30, 2));
	access->is_64_bit = access->bytes == 8;
	access->is_load = true;
	access->is_store = access->is_atomic = field(word, 12, 4) != 0xc;
	access->is_plain = !access->is_atomic;
	/* ld64b loads eight registers, and st64bv sets a status. */
	if (field(word, 12, 4) == 0xd)
		access->written_general = 0xffU << field(word, 0, 5) & ~(1U << SP);
	else if (field(word, 13, 3) == 5)
		access->written_general = general_bit(field(word, 16, 5));
}

static void decode_single(uint32_t word, struct memory_access *access)
{
	static const enum writeback writebacks[] = { WRITEBACK_NONE, WRITEBACK_AFTER, WRITEBACK_NONE,
						     WRITEBACK_BEFORE };
	unsigned form = field(word, 10, 2);
	if (field(word, 24, 1)) {
		decode_size(word, access);
		access->displacement = (int64_t)field(word, 10, 12) * access->bytes;
		access->displacement_mask = 0xfffU << 10;
	} else if (!field(word, 21, 1)) {
		decode_size(word, access);
		access->writeback = writebacks[form];
		set_displacement(access, word, 12, 9, 1);
	} else if (form == 2) {
		decode_size(word, access);
		access->index = (int8_t)field(word, 16, 5);
		access->is_index_64_bit = field(word, 13, 1);
		access->scale = (uint8_t)(field(word, 12, 1) ? access->bytes : 1);
	} else if (form == 0) {
		decode_atomic(word, access);
	} else { /* ldraa and ldrab, which authenticate their base */
		access->is_load = access->is_64_bit = true;
		access->is_plain = false;
		access->bytes = 8;
		access->writeback = form == 3 ? WRITEBACK_BEFORE : WRITEBACK_NONE;
	}
}

/* Exclusive and ordered accesses, and cas. */
static void decode_ordered(uint32_t word, struct memory_access *access)
{
	bool is_exclusive = !field(word, 23, 1), is_pair = field(word, 21, 1);
	unsigned status = field(word, 16, 5);
	access->bytes = (uint16_t)(1U << field(word, 30, 2));
	access->is_64_bit = access->bytes == 8;
	access->is_plain = !is_pair && !(is_exclusive && !field(word, 22, 1));
	if (is_pair && (!is_exclusive || access->bytes < 4)) {
		access->is_load = access->is_store = access->is_atomic = true;
		access->data_count = 0;
		access->written_general = general_bit(status) | (is_exclusive ? general_bit(status + 1) : 0);
		return;
	}
	access->is_load = field(word, 22, 1);
	access->is_store = !access->is_load;
	if (is_pair)
		access->data[access->data_count++] = (int8_t)field(word, 10, 5);
	if (is_exclusive && access->is_store) {
		access->is_atomic = true;
		access->written_general = general_bit(status);
	}
}

/* NEON's ld1 to ld4 and st1 to st4, of whole registers or of one lane of each. */
static void decode_structures(uint32_t word, struct memory_access *access)
{
	static const uint8_t whole_counts[16] = { [0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2 };
	bool is_of_lanes = field(word, 24, 1);
	access->is_load = field(word, 22, 1);
	access->is_store = !access->is_load;
	access->is_plain = false;
	access->bytes = (uint16_t)(is_of_lanes ? 1 : 8U << field(word, 30, 1));
	access->data_count = (uint8_t)(is_of_lanes ? 2 * field(word, 13, 1) + field(word, 21, 1) + 1
						   : whole_counts[field(word, 12, 4)]);
	for (int i = 1; i < access->data_count; i++)
		access->data[i] = (int8_t)((access->data[0] + i) % 32);
	access->writeback = field(word, 23, 1) ? WRITEBACK_AFTER : WRITEBACK_NONE;
}

/* ldapur and stlur; MOPS, which copies and sets memory; and the accesses of memory tags and of later extensions. */
static void decode_rare(uint32_t word, struct memory_access *access)
{
	if (matches(word, 0x3f200c00, 0x19000000)) {
		decode_size(word, access);
		set_displacement(access, word, 12, 9, 1);
		return;
	}
	access->is_plain = access->is_vector = false;
	access->data_count = 0;
	access->is_store = true;
	access->is_load = matches(word, 0xfb200c00, 0x19000400) && field(word, 22, 2) != 3;
	/* It is taken to write every register that it can name. */
	access->written_general =
		general_bit(field(word, 0, 5)) | 1U << field(word, 5, 5) | general_bit(field(word, 16, 5));
}

bool memory_access_decode(uint32_t word, struct memory_access *ret)
{
	if (!matches(word, 0x0a000000, 0x08000000))
		return false;
	*ret = (struct memory_access){ .is_vector = field(word, 26, 1),
				       .is_plain = true,
				       .data_count = 1,
				       .data = { (int8_t)field(word, 0, 5) },
				       .base = (int8_t)field(word, 5, 5),
				       .index = NO_REGISTER };
	unsigned group = field(word, 28, 2);
	if (group == 3)
		decode_single(word, ret);
	else if (group == 2)
		decode_pair(word, ret);
	else if (group == 1 && !field(word, 24, 1))
		decode_literal(word, ret);
	else if (group == 0 && ret->is_vector)
		decode_structures(word, ret);
	else if (group == 0 && !field(word, 24, 1))
		decode_ordered(word, ret);
	else
		decode_rare(word, ret);

	if (!ret->is_load && !ret->is_store)
		ret->data_count = 0;
	for (int i = 0; i < ret->data_count && ret->is_load && !ret->is_vector; i++)
		ret->written_general |= general_bit((unsigned)ret->data[i]);
	if (ret->writeback != WRITEBACK_NONE)
		ret->written_general |= 1U << field(word, 5, 5);
	return true;
}
