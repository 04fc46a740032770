/* The local variables and parameters of some code, inlined ones too, and where each is at which addresses. */
#pragma once

#include "elf/debug_info.h"
#include "elf/line_sink.h"
#include "elf/variables/place.h"

struct variable {
	Dwarf_Die die;
	uint16_t inline_depth, scope_depth; /* how many inlined calls, and scopes of any kind, it lies in */
	bool has_one_location;              /* for its whole scope, whether or not it is live */
	bool is_described;                  /* variable_describe() has set the rest */
	const char *name;                   /* NULL if it has none */
	uint64_t bytes;                     /* 0 if unknown */
};

/* A range of addresses at which a variable is in scope and in one place. `start` comes first, for compare_u64(). */
struct variable_span {
	uint64_t start, end;
	struct place place;
	uint32_t variable;
};

struct variable_table {
	VEC(struct variable) variables;
	VEC(struct variable_span) spans; /* by their start */
	size_t steps_left;               /* of the work that the code may still cause */
};

/* Returns false if no variable has a place in the code, or if there are too many to read. Clear the table either way.
 */
bool variable_table_read(struct debug_info *info, const struct line_query *query, struct variable_table *table);
void variable_table_clear(struct variable_table *table);

/* Reads a variable's name and size, unless that has been done. Most variables never need it. */
void variable_describe(struct variable *variable);
