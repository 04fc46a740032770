#include "daemon/resolver/runtimes/hotspot/explain/relocations.h"

#include "daemon/resolver/runtimes/hotspot/explain/idioms.h"
#include "tests/unit/test.h"

/* Writes random relocations as HotSpot does, with fillers for long distances, and prefixes of both kinds. */
static void check_round_trip(unsigned version, unsigned type_shift, unsigned offset_bits)
{
	_cleanup_vec_ VEC(uint16_t) stream = { 0 };
	_cleanup_vec_ relocation_vec written = { 0 }, parsed = { 0 };
	uint64_t limit = (1U << offset_bits) - 1, prefix = 15U << type_shift, datalen_tag = 1U << (type_shift - 1);
	for (int64_t offset = -32; written.count < 500;) {
		uint64_t distance = test_random(3 * limit), type = 1 + test_random(RELOCATION_METADATA);
		offset += (int64_t)distance * idioms_relocation_format(version).offset_unit;
		for (; distance > limit; distance -= limit)
			vec_add(&stream, (uint16_t)limit);
		uint64_t halfwords = test_random(4);
		if (halfwords > 0)
			vec_add(&stream, (uint16_t)(prefix | (halfwords == 1 ? test_random(datalen_tag)
									     : datalen_tag | halfwords)));
		for (uint64_t i = 0; halfwords > 1 && i < halfwords; i++)
			vec_add(&stream, (uint16_t)test_random(UINT16_MAX));
		uint64_t format = test_random(1U << (type_shift - offset_bits));
		vec_add(&stream, (uint16_t)(type << type_shift | format << offset_bits | distance));
		vec_add(&written, { offset, (enum relocation_type)type });
	}
	assert_int_equal(relocations_parse(cursor_of(stream.items, 2 * stream.count), version, -32, &parsed), 0);
	assert_int_equal(parsed.count, written.count);
	for (size_t i = 0; i < MIN(parsed.count, written.count); i++) {
		assert_int_equal(parsed.items[i].offset, written.items[i].offset);
		assert_int_equal(parsed.items[i].type, written.items[i].type);
	}
	vec_add(&stream, (uint16_t)(prefix | datalen_tag | 1));
	assert_int_equal(relocations_parse(cursor_of(stream.items, 2 * stream.count), version, 0, &parsed), -EBADMSG);
}

TEST(hotspot_relocations_are_read_back_in_each_format)
{
#ifdef __aarch64__
	check_round_trip(8, 12, 12);
	check_round_trip(17, 12, 11);
	check_round_trip(25, 11, 9);
#else
	check_round_trip(8, 12, 10);
	check_round_trip(19, 11, 9);
	check_round_trip(25, 11, 8);
#endif
}
