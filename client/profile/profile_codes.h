/* The codes of a profile. Each is unpacked once, to be checked and to fill its `struct profile_code`, and again only if
 * one of the profile_code_*() lookups asks for what that lacks. */
#pragma once

#include "client/profile/contents.h"
#include "isa/isa.h"

/* Of a JVM's or V8's interpreter, and of the methods that it runs. */
#define INTERPRETER_ORIGIN "interpreter"

/* A function or one compilation of a method, or a window on a huge, nameless or cold one. */
struct profile_code {
	uint32_t method;
	uint32_t origin;         /* string id: the module or the compiler's tier, which reports call "source" */
	uint32_t detail;         /* string id, such as "compile id 712" */
	uint32_t path, build_id; /* string ids; 0 for code that is in no file */
	uint32_t caveat;         /* index into profile.caveats; 0 for none */
	uint32_t size;           /* 0 for samples that have no address to show, such as the kernel's */
	uint32_t entry_distance; /* bytes from the start of the function to the start of a window */
	uint32_t decompiles;     /* how many compilations of its method the JVM has discarded since it started */
	uint32_t recompiles;     /* how often, at least, its method was compiled again at its tier during the trial */
	uint64_t address, file_address, file_offset;
	struct cursor bytes; /* empty for code that was only a caller; may run past `size` to finish an instruction */
	Hotasm__Code__Layout layout;
	const struct isa *isa;
	bool has_lines, has_approximate_lines;
	bool is_interpreter;              /* it runs the bytecodes of whichever function seems to call it */
	bool is_cut;                      /* it is cold, and only its windows, if any, have bytes */
	const struct profile_code *whole; /* the code that a window of cold code was cut from, or NULL */

	/* For the profile_code_*() lookups only. */
	struct cursor packed;
	Hotasm__Code *message;       /* NULL until a lookup needs it */
	const uint32_t *allocations; /* the offsets, and then as many classes; a report asks every code for these */
	uint32_t allocation_count;
};

typedef VEC(struct profile_code) profile_code_vec;

/* Checks the contents of a trial of event_count events, and returns what profile_check() does. It also fills the two
 * empty arrays: with the codes, and with the string ids of all that their instructions refer to, each once. */
const char *profile_codes_read(const struct contents *contents, size_t event_count, struct arena *arena,
			       profile_code_vec *ret, u32_vec *ret_target_names);
void profile_codes_clear(profile_code_vec *codes);

/* Whether a code is a window of cold code, or cold code that was cut. */
static inline bool profile_code_is_cold(const struct profile_code *code)
{
	return code->whole || code->is_cut;
}

/* How far into code->whole a window of cold code begins. */
static inline uint64_t profile_code_window_start(const struct profile_code *code)
{
	return code->path ? code->file_address - code->whole->file_address : code->address - code->whole->address;
}

/* A code's message, which is unpacked when it is first asked for. */
const Hotasm__Code *profile_code_message(const struct profile_code *code);

/* The innermost inline frame of the instruction at an offset, or 0. */
uint32_t profile_code_frame(const struct profile_code *code, uint32_t offset);

/* Whether the code was searched for inline allocations, as only hot Java code is. */
bool profile_code_has_allocations(const struct profile_code *code);

/* The string id of the class that the instruction at an offset helps to allocate, or 0. */
uint32_t profile_code_allocation(const struct profile_code *code, uint32_t offset);

/* Gives one of the counts of uncommon traps that the code's method has hit, or returns false past the last. */
bool profile_code_trap(const struct profile_code *code, size_t index, uint32_t *ret_reason, uint32_t *ret_count);

/* Appends the offset of every annotated instruction. */
void profile_code_annotated_offsets(const struct profile_code *code, u32_vec *offsets);
