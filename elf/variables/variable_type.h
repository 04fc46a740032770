/* Reads from a variable's type how large it is, and what its parts are called. */
#pragma once

#include "elf/lines/die.h"

/* A longer name would push an instruction's other notes out of sight. */
#define MAX_PART_NAME_BYTES 40

/* The size of a variable or a member, or 0 if it is not known. */
uint64_t variable_type_bytes(Dwarf_Die *variable);

/* Names `bytes` bytes at an offset in a variable, as "point", "point.y", "rows[2].length" or "part of point". The
 * caller frees the name. *steps_left is lowered for each DIE that is read, and at 0 no more are. */
char *variable_type_name_part(Dwarf_Die *variable, const char *name, uint64_t offset, uint64_t bytes,
			      size_t *steps_left);
