/* The functions of each side of a diff, with what the profiles say of them. The runs of a side are of one build, so
 * there a function is known by its stable name and signature. diff/function_pairs.h then joins the two sides. */
#pragma once

#include "client/analysis/names/stable_name.h"
#include "client/profile/profile.h"
#include "common/string_table.h"

#define SEVERAL_FILES UINT32_MAX

/* A piece of a function's body, by which it can be recognised under another name. */
struct body_mark {
	uint64_t id;        /* a bytecode's index, or a hash of a few bytes of machine code */
	uint32_t line;      /* of a bytecode; otherwise 0 */
	uint32_t operation; /* a hash of the bytecode and its operand; 0 if the profile does not have them */
};

/* Texts are ids in the table's `texts`. Other functions are indices of its `functions`. 0 stands for none. */
struct function {
	int side;
	enum stable_name_kind kind;
	uint32_t name, signature;
	uint32_t whole, family; /* of the name and the signature together */
	uint32_t line, column;  /* from a script's name */
	uint32_t target;        /* what a lambda proxy calls */

	uint32_t file; /* the base name of its source file, or SEVERAL_FILES */
	uint32_t first_line, last_line;
	uint32_t build_id;
	bool has_code; /* it is not only inlined */
	bool is_java;
	VEC(struct body_mark) marks; /* sorted, each once */

	uint32_t partner;          /* the same function on the other side */
	bool has_symbol_elsewhere; /* it is the inlined copies of a function that has another name where it has code */
	uint32_t joined;           /* leads to the function that stands for all of one key; see function_table_root() */
};

/* Where a function starts in an ELF file. */
struct function_entry {
	uint32_t function, build_id;
	uint64_t file_address;
};

struct function_run {
	const struct profile *profile;
	int side;
	uint32_t *functions; /* by method */
};

struct function_table {
	VEC(struct function_run) runs;
	struct string_table texts;
	VEC(struct function) functions;
	VEC(struct function_entry) entries;
};

/* Fills the table from its runs, which need only their profiles and sides. */
void function_table_fill(struct function_table *table);
void function_table_clear(struct function_table *table);

static inline const char *function_table_text(const struct function_table *table, uint32_t text)
{
	return string_table_get(&table->texts, text);
}

/* Functions that have been joined, even by way of others, have the same root. */
void function_table_join(struct function_table *table, uint32_t a, uint32_t b);
uint32_t function_table_root(struct function_table *table, uint32_t function);

/* How the marks of two functions compare. */
struct body_likeness {
	double shared;      /* the part of all their marks that both have */
	bool has_shift;     /* they share bytecodes, and all of those are the same number of lines apart */
	int64_t line_shift; /* from the first function to the second */
};

struct body_likeness function_compare_bodies(const struct function *a, const struct function *b);
