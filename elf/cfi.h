/* Call frame information (CFI; DWARF 5, section 6.4), from .eh_frame or .debug_frame. For each address it has a row of
 * rules. One rule gives the canonical frame address (CFA), which is the caller's stack pointer before the call; the
 * others say where the return address and the caller's registers are saved.
 *
 * libdw computes a row by running the function's CFI program, which is too slow to do for each sample, so rows are
 * cached by address. Only the host's ISA is supported. */
#pragma once

#include "elf/dwarf_expression.h"
#include "elf/elf_file.h"

struct cfi_table;

/* Nearly every row is simple: the CFA is a register plus a constant, and each saved register lies at a constant offset
 * from the CFA. Such a row is held in the fields below and applied without libdw. */
struct cfi_row {
	Dwarf_Frame *expressions; /* libdw's form of a row that is not simple, or NULL */
	bool is_signal_frame;     /* a signal trampoline: its caller was interrupted, and made no call */
	bool is_outermost;        /* a simple row with no return address, which marks the start of a thread */
	uint8_t cfa_register, saved_count;
	int32_t cfa_offset;
	struct {
		int32_t offset;
		uint8_t number;
	} saved[__builtin_popcount(CALLEE_SAVED_REGISTERS) + 1];
};

/* Returns the DWARF whose .debug_frame is to be searched, or NULL. Opening that is costly, so it is asked for only when
 * .eh_frame lacks an address. */
typedef Dwarf *cfi_fallback(void *context);

/* `file` must outlive the table. */
struct cfi_table *cfi_table_new(const struct elf_file *file);
void cfi_table_free(struct cfi_table *table);

/* The row for an address, which lives as long as the table, or NULL if no CFI covers the address. */
const struct cfi_row *cfi_table_find(struct cfi_table *table, uint64_t vaddr, cfi_fallback *fallback, void *context);

/* Replaces the registers of a frame with its caller's. Returns false if the caller cannot be found. */
bool cfi_row_apply(const struct cfi_row *row, const struct frame_state *state);
