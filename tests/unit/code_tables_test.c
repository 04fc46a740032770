/* The symbolizer's work on a profile of this program, and the client's check of its answer. */
#include "tests/unit/test.h"

#include <fcntl.h>

#include "client/profile/code_tables.h"
#include "daemon/resolver/profile/writer/compress.h"
#include "daemon/resolver/symbolizer/renaming.h"
#include "tests/unit/replay.h"

static struct elf_file *open_self(void)
{
	struct elf_file *file = NULL;
	_cleanup_close_ int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	assert_int_equal(elf_file_open(fd, &file), 0);
	copy_text(file->build_id, sizeof(file->build_id), "abcd");
	return file;
}

/* A nameless window with one location, which is the second byte of _start. */
static void pack_window(const struct elf_file *file, byte_vec *out)
{
	static char strings[] = "\0self\0self+0x0\0abcd";
	uint32_t zeroes[2] = { 0 };
	Hotasm__Warning no_caveat = HOTASM__WARNING__INIT;
	Hotasm__Code code = HOTASM__CODE__INIT;
	code.source = code.method = 1;
	code.build_id = 3;
	code.file_address = file->entry - 100;
	code.size = 200;
	Hotasm__Profile message = HOTASM__PROFILE__INIT;
	message.strings = (ProtobufCBinaryData){ sizeof(strings), (uint8_t *)strings };
	message.n_codes = message.n_caveats = 1;
	message.codes = (Hotasm__Code *[]){ &code };
	message.caveats = (Hotasm__Warning *[]){ &no_caveat };
	message.n_method_names = message.n_method_signatures = 2;
	message.method_names = (uint32_t[]){ 0, 2 };
	message.n_frame_methods = message.n_frame_files = message.n_frame_lines = message.n_frame_bytecodes = 1;
	message.n_frame_parents = message.n_location_codes = message.n_location_offsets = message.n_location_frames = 1;
	message.method_signatures = message.frame_methods = message.frame_files = message.frame_lines = zeroes;
	message.frame_parents = message.location_codes = message.location_frames = zeroes;
	message.frame_bytecodes = (int32_t[]){ 0 };
	message.location_offsets = (uint32_t[]){ 101 };
	vec_reserve(out, hotasm__profile__get_packed_size(&message));
	out->count = hotasm__profile__pack(&message, out->items);
}

static struct profile *rename_with(const struct profile *profile, const struct elf_file *file)
{
	_cleanup_vec_ byte_vec tables = { 0 }, answer = { 0 };
	struct profile *renamed = NULL;
	code_tables_pack(profile, &tables);
	renaming_run(cursor_of(tables.items, tables.count), file, NULL, &answer);
	code_tables_parse(profile, cursor_of(answer.items, answer.count), &renamed);
	return renamed;
}

static int answer_with(const struct profile *asked, const Hotasm__Profile *message)
{
	_cleanup_(profile_freep) struct profile *tables = NULL;
	_cleanup_(compressor_freep) struct compressor *compressor = compressor_new();
	compressor_add(compressor, &message->base);
	return code_tables_parse(asked, compressor_finish(compressor), &tables);
}

TEST(symbolizer_may_not_change_a_string_or_drop_a_location)
{
	_cleanup_(elf_file_freep) struct elf_file *file = open_self();
	_cleanup_vec_ byte_vec packed = { 0 };
	pack_window(file, &packed);
	_cleanup_(profile_freep) struct profile *profile = replay_open(cursor_of(packed.items, packed.count), 1);
	_cleanup_(profile_freep) struct profile *renamed = rename_with(profile, file);
	assert_string_equal(profile_method(renamed, profile_code_at(renamed, 0)->method), "_start");
	assert_int_equal(profile_location(renamed, 0).offset, 1);

	Hotasm__Profile *message = replay_message(renamed), forged = *message;
	assert_int_equal(answer_with(profile, &forged), 0);
	forged.n_location_codes = forged.n_location_offsets = forged.n_location_frames = 0;
	assert_int_equal(answer_with(profile, &forged), -EBADMSG);
	message->strings.data[1] = 'S';
	assert_int_equal(answer_with(profile, message), -EBADMSG);
}

TEST(symbolizer_keeps_the_address_of_every_location_of_a_damaged_profile)
{
	_cleanup_(elf_file_freep) struct elf_file *file = open_self();
	unsigned checked = 0;
	for (int round = 0; round < 1000; round++) {
		_cleanup_vec_ byte_vec packed = { 0 };
		pack_window(file, &packed);
		test_damage(&packed);
		_cleanup_(profile_freep) struct profile *old = replay_open(cursor_of(packed.items, packed.count), 1);
		_cleanup_(profile_freep) struct profile *renamed = old ? rename_with(old, file) : NULL;
		for (uint32_t i = 0; renamed && i < old->location_count; i++, checked++)
			assert_int_equal(profile_code_at(renamed, i)->file_address +
						 profile_location(renamed, i).offset,
					 profile_code_at(old, i)->file_address + profile_location(old, i).offset);
	}
	assert_true(checked >= 5);
}
