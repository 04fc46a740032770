/* The input is the .dwp or .dwo file of a fixed program. */
#include "elf/dwarf_lines.h"
#include "elf/variables/variable_notes.h"
#include "tests/fuzz/fuzz.h"

#define QUERIED_BYTES 64

static struct cursor input;

static int open_input(int root_fd, const char *path)
{
	return root_fd < 0 ? -ENOENT : fuzz_file(input, 0);
}

static uint32_t intern_text(void *context, const char *text)
{
	return text ? (uint32_t)strlen(text) + 1 : 1;
}

static uint32_t intern_function(void *context, const char *name, const char *signature)
{
	return intern_text(context, name);
}

static uint32_t intern_frame(void *context, uint32_t function, uint32_t file, uint32_t line, uint32_t caller)
{
	return caller + 1;
}

static void note_depth(void *context, uint32_t offset, uint32_t frame)
{
	uint32_t *depth = context;
	*depth = MAX(*depth, frame);
}

static void check_note(void *context, uint32_t offset, const char *text)
{
	assert(offset < QUERIED_BYTES && text[0]);
}

/* Returns the greatest number of frames that an instruction has. */
static uint32_t read_lines(struct cursor split_file)
{
	input = split_file;
	struct cursor bytes = fuzz_fixture("split.elf");
	_cleanup_(elf_file_freep) struct elf_file *program = NULL;
	int r = elf_file_adopt_memory(xcopy(bytes.at, bytes.left), bytes.left, &program);
	assert(r == 0);
	uint32_t depth = 0;
	struct debug_search search = { "/split.elf", { 0, -1 }, open_input };
	struct line_query query = { .vaddr = program->entry, .size = QUERIED_BYTES, .function = 1, .search = &search };
	struct line_sink sink = { &depth, intern_function, intern_text, intern_frame, note_depth };
	struct debug_info *info = debug_info_open(program, &search, 16 * MIB);
	struct dwarf_fault fault = dwarf_lines_read(info, &query, &sink);
	assert((fault.kind == DWARF_OK) == (depth > 0));
	struct cursor code = cursor_of(bytes.at + program->entry - FUZZ_BASE, QUERIED_BYTES);
	variable_notes_read(info, &(struct variable_query){ query, program->isa, code, .add_note = check_note });
	debug_info_free(info);
	return depth;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static bool has_checked_seed;
	if (!has_checked_seed) {
		uint32_t depth = read_lines(fuzz_fixture("split.dwp"));
		assert(depth == 2);
		has_checked_seed = true;
	}
	read_lines(cursor_of(data, size));
	return 0;
}
