/* Notes the variables and constants that a piece of code uses, for the comments of its listing: "table[]", "limit = 10"
 * or "= 0.5". A note that starts with "= " continues the name or address that the client gives a pc-relative operand.
 */
#pragma once

#include "daemon/resolver/profile/catalog.h"
#include "daemon/resolver/runtimes/program_data.h"

/* Decodes code->data, and adds to code->operand_notes. */
void operand_notes_add(struct catalog *catalog, struct code *code, const struct program_data *data);
