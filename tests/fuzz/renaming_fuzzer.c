/* The input is a Profile before compression, whose first code is taken to be of a library with DWARF. */
#include "tests/fuzz/fuzz.h"

#include "client/profile/code_tables.h"
#include "daemon/resolver/symbolizer/renaming.h"

static int open_nothing(int root_fd, const char *path)
{
	return -ENOENT;
}

/* Whatever the symbolizer answers must make a sound profile with the same counts. */
static void check_answer(const struct profile *profile, struct cursor answer)
{
	struct failure failure;
	_cleanup_vec_ byte_vec saved = { 0 };
	_cleanup_(profile_freep) struct profile *tables = NULL, *renamed = NULL;
	if (code_tables_parse(profile, answer, &tables) < 0)
		return;
	code_tables_make_file(profile, tables, &saved);
	int r = profile_parse(cursor_of(saved.items, saved.count), &renamed, &failure);
	assert(r == 0 && renamed->count_rows == profile->count_rows);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(profile_freep) struct profile *profile = replay_open(cursor_of(data, size), 1);
	if (!profile || profile->codes.count == 0)
		return 0;
	struct cursor library = fuzz_fixture("program-none.elf");
	_cleanup_(elf_file_freep) struct elf_file *file = NULL;
	int r = elf_file_adopt_memory(xcopy(library.at, library.left), library.left, &file);
	assert(r == 0);
	copy_text(file->build_id, sizeof(file->build_id), profile_string(profile, profile_code(profile, 0)->build_id));

	struct debug_search search = { .path = "", .root_fds = { -1, -1 }, .open = open_nothing };
	struct debug_info *info = debug_info_open(file, &search, MIB);
	_cleanup_vec_ byte_vec tables = { 0 }, answer = { 0 };
	code_tables_pack(profile, &tables);
	renaming_run(cursor_of(tables.items, tables.count), file, info, &answer);
	debug_info_free(info);
	check_answer(profile, cursor_of(answer.items, answer.count));
	return 0;
}
