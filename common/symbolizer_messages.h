/* The messages between hotasmctl and the symbolizer: a sandboxed "hotasm-resolver --symbolize" that parses symbol files
 * for it. The symbolizer can open nothing, and keeps nothing from one request to the next. */
#pragma once

#include "common/bounds.h"
#include "common/os/spawn.h"

#define SYMBOLIZER_FLAG "--symbolize"
#define SYMBOLIZER_MEMORY_BYTES (8 * GIB) /* half of it may be decompressed DWARF */

enum {
	SYMBOLIZER_FD_REQUESTS = SPAWN_FIRST_FD, /* a socket */
	SYMBOLIZER_FD_ANSWERS, /* a pipe for answers, each after its length as a u64. An empty one is a refusal */
};

/* A request is one byte, sent with descriptors. */
enum symbolizer_request {
	/* Sent with a file. The answer is a struct symbol_file_identity. */
	SYMBOLIZER_IDENTIFY,
	/* Sent with a packed Profile that has only the tables of code, a symbol file, and that file's dwz supplement
	 * if there is one. The answer is those tables with the file's names and lines, as a compressed Profile. Every
	 * string and location keeps its index. */
	SYMBOLIZER_NAME,
};

#define SYMBOLIZER_ID_BYTES 129

struct symbol_file_identity {
	char build_id[SYMBOLIZER_ID_BYTES], supplement_build_id[SYMBOLIZER_ID_BYTES]; /* hex digits, or empty */
	uint8_t has_symbols, has_dwarf;
};

/* Whether a name is the "FILE+0xADDRESS" that stands for code with no symbol. `origin` is the file's base name. */
static inline bool is_offset_name(const char *name, const char *origin)
{
	return starts_with(name, origin) && starts_with(name + strlen(origin), "+0x");
}
