/* Reads the line tables of a jitdump (JIT_CODE_DEBUG_INFO records). Each entry has an address, a line, a discriminator
 * and a file name, for which "\xff" means that of the previous entry. Producers depart from the specification in ways
 * that no field announces, so each table is checked before it is used. */
#include "common/text.h"
#include "daemon/resolver/runtimes/jit/jitdump.h"

/* How far outside its code an entry's address may lie. Erlang's first entry lies before the code, and a bias (see
 * find_bias()) can put the last ones past its end. */
#define STRAY_BYTES 0x100

struct entry {
	int64_t offset;
	uint32_t line;
	const char *file;
};

typedef VEC(struct entry) entry_vec;

/* Returns false if the table is malformed. If `script` is given, it is the file of every entry, and each entry's own
 * file name is skipped as garbage of the same length. */
static bool read_entries(const struct jitdump_lines *lines, uint64_t code_size, const char *script, entry_vec *entries)
{
	struct cursor input = lines->table;
	const char *file = script ? script : "", *previous = "";
	entries->count = 0;
	for (uint64_t i = 0; i < lines->count; i++, previous = file) {
		uint64_t address, line;
		if (jitdump_read(&input, lines->is_swapped, 8, &address) < 0 ||
		    jitdump_read(&input, lines->is_swapped, 4, &line) < 0 || cursor_skip(&input, 4) < 0)
			return false;
		int r = script ? cursor_skip(&input, strlen(script) + 1) : cursor_string(&input, &file);
		if (r < 0)
			return false;
		file = streq(file, "\xff") ? previous : file;
		if (address - lines->code_address + STRAY_BYTES > code_size + 2ULL * STRAY_BYTES ||
		    !text_is_sanitized(file) || (line && !file[0]))
			return false;
		vec_add(entries, { (int64_t)(address - lines->code_address), (uint32_t)line, file });
	}
	return true;
}

/* V8 ends the name of a function with " PATH:LINE:COLUMN". */
static char *script_of(const char *name)
{
	const char *space = strstr(name, " /");
	char *path = xstrdup(space ? space + 1 : "");
	for (int i = 0; i < 2 && strrchr(path, ':'); i++)
		*strrchr(path, ':') = '\0';
	return path;
}

/* Detects whether the producer adds OLD_ELF_HEADER_BYTES to each address, which no field says. Returns that bias, 0, or
 * -1 if this table does not tell. */
static int find_bias(const entry_vec *entries, uint64_t code_size)
{
	int bias = -1;
	vec_foreach(entry, entries) {
		if (entry->line == 0 || entry->offset < OLD_ELF_HEADER_BYTES)
			return 0;
		if (entry->offset > (int64_t)code_size)
			bias = OLD_ELF_HEADER_BYTES;
	}
	return bias;
}

void jitdump_lines_add(struct catalog *catalog, const struct jitdump_lines *lines, uint64_t code_size,
		       struct code *code)
{
	/* For a CommonJS script, Node writes garbage, which can include NULs, in place of the file name. The second
	 * attempt takes the name from the function's. */
	_cleanup_vec_ entry_vec entries = { 0 };
	_cleanup_free_ char *script = script_of(lines->name);
	bool is_sound = read_entries(lines, code_size, NULL, &entries);
	if (!is_sound && script[0])
		is_sound = read_entries(lines, code_size, script, &entries);
	if (!is_sound)
		return;
	if (*lines->bias < 0)
		*lines->bias = find_bias(&entries, code_size);

	int64_t reached = 0;
	vec_foreach(entry, &entries) {
		int64_t offset = MAX(entry->offset - MAX(*lines->bias, 0) - code->entry_distance, 0);
		if (offset < reached)
			continue;
		reached = offset;
		struct inline_frame frame = { code->method, catalog_string(catalog, entry->file), entry->line, -1, 0 };
		code_add_line(code, (uint32_t)offset, entry->line ? catalog_frame(catalog, frame) : 0);
	}
}
