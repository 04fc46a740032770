#include "daemon/resolver/runtimes/variable_access.h"

/* How far outside an array a compiler may put its base: the bytes that one pass of an unrolled vector loop covers. */
#define MAX_BASE_SLACK_BYTES 512
/* How far into an array its base may lie if nothing is known of the index: a field of the first element. */
#define MAX_FIELD_BYTES 64

/* The terms of an address, added up as far as they are known. */
struct sum {
	struct register_value total;
	unsigned anchors;
	bool has_unknown;
};

static void add_term(struct sum *sum, struct register_value term, unsigned scale)
{
	if (!term.is_known) {
		sum->has_unknown = true;
		return;
	}
	sum->total.value += term.value * scale;
	sum->total.varies |= term.varies;
	if (!term.anchor)
		return;
	sum->anchors += scale; /* a multiple of an address is none */
	sum->total.anchor = term.anchor;
	sum->total.is_imported = term.is_imported;
	sum->total.is_page = term.is_page;
}

static struct register_value value_of(const struct operand_register *reg, const struct register_values *registers)
{
	return is_tracked(reg) ? registers->of[reg->dwarf_number] : (struct register_value){ 0 };
}

static struct sum add_up(const struct program_data *data, const struct operand_memory *memory,
			 const struct register_values *registers)
{
	struct sum sum = { 0 };
	uint64_t displacement = (uint64_t)memory->displacement;
	bool is_address = !memory->segment && (memory->is_pc_relative || is_absolute_address(data, displacement));
	add_term(&sum, (struct register_value){ displacement, is_address ? displacement : 0, true }, 1);
	if (memory->base.name)
		add_term(&sum, value_of(&memory->base, registers), 1);
	/* A slot of the GOT that is used with a segment holds the offset of a thread-local variable. */
	if (memory->segment && !sum.total.is_imported)
		add_term(&sum, (struct register_value){ THREAD_POINTER_VADDR, THREAD_POINTER_VADDR, true }, 1);
	uint64_t without_index = sum.total.value;
	if (memory->index.name)
		add_term(&sum, value_of(&memory->index, registers), memory->scale);
	if (sum.total.anchor == THREAD_POINTER_VADDR || sum.total.is_page)
		sum.total.anchor = without_index;
	return sum;
}

static const struct symbol *variable_at(const struct program_data *data, uint64_t address)
{
	const struct symbol *symbol = data->symbols ? symbols_find(data->symbols, address) : NULL;
	return symbol && symbol->kind == SYMBOL_DATA ? symbol : NULL;
}

static bool is_in_first_half(const struct symbol *symbol, uint64_t address)
{
	return address - symbol->start < symbol->size / 2;
}

static bool is_near(const struct symbol *symbol, uint64_t address)
{
	return address - symbol->start + MAX_BASE_SLACK_BYTES <= (uint64_t)symbol->size + 2 * MAX_BASE_SLACK_BYTES;
}

/* The array for an index of which nothing is known. */
static const struct symbol *array_by_base(const struct program_data *data, const struct sum *sum, int64_t displacement)
{
	uint64_t anchor = sum->total.anchor;
	const struct symbol *symbol = variable_at(data, anchor);
	if (!symbol || anchor - symbol->start >= MAX_FIELD_BYTES || !is_in_first_half(symbol, anchor))
		return NULL;
	/* gcc reaches many variables from the address of the first, its section anchor. */
	if (sum->total.value >= symbol->start + symbol->size)
		return NULL;
	if (displacement < -MAX_FIELD_BYTES && sum->total.value < anchor)
		return NULL;
	/* A displacement that falls on a small variable may be meant for an array right after it. */
	const struct symbol *next =
		(uint64_t)displacement == anchor ? variable_at(data, anchor + MAX_FIELD_BYTES) : NULL;
	return next && next != symbol && next->size > symbol->size ? NULL : symbol;
}

/* The array for a pointer or an index whose first value is known. */
static const struct symbol *array_by_first_element(const struct program_data *data, const struct sum *sum)
{
	uint64_t anchor = sum->total.anchor, first = sum->total.value;
	const struct symbol *symbol = variable_at(data, first);
	if (!symbol || is_in_first_half(symbol, anchor))
		return symbol;
	return is_in_first_half(symbol, first) && is_near(symbol, anchor) ? symbol : NULL;
}

struct variable_access variable_access_find(const struct program_data *data, const struct operand *operand,
					    const struct register_values *registers)
{
	const struct operand_memory *memory = &operand->memory;
	struct sum sum = add_up(data, memory, registers);
	if (sum.anchors != 1)
		return (struct variable_access){ 0 };
	uint64_t address = sum.total.value;
	bool is_exact = !sum.has_unknown && !sum.total.varies;
	if (sum.total.is_imported) {
		const struct symbol *slot = symbols_find(data->symbols, sum.total.anchor);
		return (struct variable_access){ slot, is_exact && (int64_t)address >= 0, address };
	}
	if (is_exact) {
		const struct symbol *symbol = variable_at(data, address);
		/* An address that is only computed may be the end of an array, which is the start of something else. */
		bool is_derived = operand->kind == OPERAND_ADDRESS && address != sum.total.anchor;
		if (is_derived && (!symbol || sum.total.anchor - symbol->start >= symbol->size))
			return (struct variable_access){ 0 };
		return (struct variable_access){ symbol, true, symbol ? address - symbol->start : 0, address,
						 sum.total.is_page };
	}
	const struct symbol *array =
		sum.has_unknown ? array_by_base(data, &sum, memory->displacement) : array_by_first_element(data, &sum);
	return (struct variable_access){ array && array->size > operand->bytes ? array : NULL };
}

char *variable_access_text(const struct variable_access *access)
{
	struct symbol variable = *access->symbol;
	variable.kind = SYMBOL_DATA;
	_cleanup_free_ char *name = symbol_display_name(&variable);
	if (!access->is_exact)
		return xasprintf("%s[]", name);
	return access->offset ? xasprintf("%s+0x%" PRIx64, name, access->offset) : take_ptr(name);
}
