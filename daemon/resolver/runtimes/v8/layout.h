/* Where one build of V8 keeps its fields, and its numbers for types. Most come from the `v8dbg_*` constants that Node
 * exports for debuggers (tools/gen-postmortem-metadata.py), and the rest from a table by version. */
#pragma once

#include "elf/symbols.h"

/* The instance types that are told apart. */
enum v8_type {
	V8_NO_OBJECT, /* a Smi, or memory that cannot be read or holds no object */
	V8_OTHER_OBJECT,
	V8_STRING,
	V8_BYTE_ARRAY,  /* or a TrustedByteArray */
	V8_FIXED_ARRAY, /* or a weak, trusted or protected one */
	V8_WEAK_ARRAY_LIST,
	V8_BYTECODE_ARRAY,
	V8_CODE,
	V8_INSTRUCTION_STREAM,
	V8_DEBUG_INFO,
	V8_INTERPRETER_DATA,
	V8_PROPERTY_CELL,
	V8_SCOPE_INFO,
	V8_SCRIPT,
	V8_SHARED_INFO, /* a SharedFunctionInfo */
	V8_SHARED_INFO_WRAPPER,
	V8_UNCOMPILED_DATA,
};

#define V8_INSTANCE_TYPES 512 /* all of the above have lower numbers */
#define V8_STRING_TYPES 128   /* those of strings come first */
#define V8_MAX_BYTECODES 256

/* Offsets are in bytes from the start of an object. */
struct v8_layout {
	unsigned major, minor;            /* V8's own: Node 18, 20, 22 and 24 have 10.2, 11.3, 12.4 and 13.6 */
	uint8_t types[V8_INSTANCE_TYPES]; /* the enum v8_type of each instance type */
	uint16_t map_type;
	struct {
		uint16_t header_bytes; /* of the object that holds the instructions */
		uint16_t data, positions, flags, size;
		uint16_t stream, start; /* both 0 if the Code itself holds the instructions */
		uint8_t baseline_kind;
	} code;
	struct {
		uint16_t literals, shared_info, inlining; /* indices */
	} deoptimization;
	struct {
		uint16_t name, script;
	} shared_info;
	struct {
		uint16_t positions, bytes;
	} bytecode_array;
	struct {
		uint16_t variables;  /* where the part of varying size begins */
		uint16_t start;      /* 0 if the start position lies in that part, and the flags are a Smi */
		uint8_t module_type; /* MODULE_SCOPE, if such a scope has one more slot before that part; or 0 */
	} scope_info;
	struct {
		uint16_t metadata; /* 0 if the page's header itself points to the Heap */
		uint16_t heap;
	} page;
	struct {
		uint16_t gc_state, mark_compacts;
	} heap;
	uint16_t script_source_url;
	/* Bytecodes::kBytecodeSizes: a row for each operand scale. The count is 0 if the file has no such symbol. */
	uint8_t bytecode_sizes[3 * V8_MAX_BYTECODES];
	unsigned bytecode_count;
};

/* Returns NULL, or why this V8 cannot be read, as words that follow "because". The version is set if it is known. */
const char *v8_layout_read(struct v8_layout *layout, const struct elf_file *file);

/* Checks the offset of the count of mark-compacts, on which every name depends, against the code that increments it. A
 * build that has no symbol for that code passes. Returns as v8_layout_read() does. */
const char *v8_layout_check(const struct v8_layout *layout, const struct elf_file *file, const struct symbols *symbols);
