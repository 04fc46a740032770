/* What a runtime knows of the data that a piece of code refers to; the input of operand_notes.h. */
#pragma once

#include "elf/symbols.h"

struct program_data {
	uint64_t address;              /* of the code. All addresses here are in the same terms */
	const struct symbols *symbols; /* or NULL */
	/* Where the code is not position-independent, the addresses that a number in an instruction may be. */
	struct vaddr_range absolute;
	bool has_counted_strings; /* they come with a length, as Rust's and Go's do, and not with a NUL */
	bool is_go;               /* the code has Go's calling convention, in which a call keeps no register */

	void *context;
	/* Copies up to `size` bytes, and returns how many. It must give nothing that the program can change. */
	size_t (*read_constant)(void *context, uint64_t address, void *buffer, size_t size);
	/* For an address outside the code to which it jumps: the code there that may jump back, such as the function's
	 * cold part, and its address; empty if none may. If this is NULL, the code may be entered anywhere, and no
	 * address is followed through registers. */
	struct cursor (*outlying_part)(void *context, uint64_t address, uint64_t *ret_start);
};
