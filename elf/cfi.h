/* Call frame information (CFI; DWARF 5, section 6.4), from .eh_frame or .debug_frame. For each address it has a row of
 * rules. One rule gives the canonical frame address (CFA), which is the caller's stack pointer before the call; the
 * others say where the return address and the caller's registers are saved.
 *
 * libdw computes a row by running the function's CFI program, which is too slow to do for each sample, so rows are
 * cached by address. Where there is no row, a rule can be inferred from the instructions, and is cached too. */
#pragma once

#include "elf/dwarf_expression.h"
#include "elf/elf_file.h"

struct cfi_table;

#define MAX_SIMPLE_SAVES (__builtin_popcount(CALLEE_SAVED_REGISTERS) + 1)

/* Nearly every row is simple: the CFA is a register plus a constant, and each saved register lies at a constant offset
 * from the CFA. Such a row is held in the fields below and applied without libdw. */
struct cfi_row {
	Dwarf_Frame *expressions;          /* libdw's form of a row that is not simple, or NULL */
	bool is_signal_frame;              /* a signal trampoline: its caller was interrupted, and made no call */
	bool is_outermost;                 /* a simple row with no return address, which marks the start of a thread */
	bool returns_by_link;              /* a simple row whose return address is still in the link register */
	uint8_t cfa_dwarf_number;          /* all that the row has of registers, unless the ISA runs here */
	bool ends_here;                    /* the address is the last that the row covers */
	uint8_t cfa_register, saved_count; /* registers are given by their slots in struct registers */
	int32_t cfa_offset;
	struct {
		int32_t offset;
		uint8_t number;
	} saved[MAX_SIMPLE_SAVES];
};

/* Returns the DWARF whose .debug_frame is to be searched, or NULL. Opening that is costly, so it is asked for only when
 * .eh_frame lacks an address. */
typedef Dwarf *cfi_fallback(void *context);

/* `file` must outlive the table. */
struct cfi_table *cfi_table_new(const struct elf_file *file);
void cfi_table_free(struct cfi_table *table);

/* The row for an address, which lives as long as the table, or NULL if no CFI covers the address. `fallback` may be
 * NULL. */
const struct cfi_row *cfi_table_find(struct cfi_table *table, uint64_t vaddr, cfi_fallback *fallback, void *context);

/* The rule that the instructions give for a frame, which lives as long as the table. The site's code is filled in here.
 */
const struct frame_rule *cfi_table_infer(struct cfi_table *table, struct frame_site site);

/* Replaces the registers of a frame with its caller's. Returns false if the caller cannot be found. A register without
 * a rule keeps its value: a caller's rules name only registers that its callees preserve, whatever the ABI says.
 *
 * *ret_unread gets a bit for each register whose slot lies below the stack pointer and was not copied. Those keep their
 * values too, which is right if they have been popped, and wrong if they are saved in the red zone. */
bool cfi_row_apply(const struct isa *isa, const struct cfi_row *row, const struct frame_state *state,
		   uint64_t *ret_unread);
