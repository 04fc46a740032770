/* Gives operand_notes.h the data of an ELF file. Constants come from the file's read-only segments, never from the
 * process, so they tell nothing that a reader of the file does not know. */
#pragma once

#include "daemon/resolver/process/image.h"
#include "daemon/resolver/profile/catalog.h"

/* `code` must have its bytes. */
void elf_data_note_operands(struct catalog *catalog, struct image *image, struct code *code);
