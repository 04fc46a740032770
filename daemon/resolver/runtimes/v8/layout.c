#include "daemon/resolver/runtimes/v8/layout.h"

#define MARK_COMPACT_SYMBOL "_ZN2v88internal4Heap11MarkCompactEv"

/* What no constant describes. Each line of Node keeps one minor version of V8. */
static const struct v8_layout versions[] = {
	{ 10, 2, .code = { 128, 16, 24, 48, 40 }, .deoptimization = { 2, 6, 7 }, .shared_info = { 16, 32 },
	  .bytecode_array = { 32 }, .scope_info = { 32 }, .page = { 0, 16 }, .heap = { 0x240, 0x268 },
	  .script_source_url = 104 },
	{ 11, 3, .code = { 16, 16, 24, 48, 56, 32, 40 }, .deoptimization = { 2, 6, 7 }, .shared_info = { 16, 32 },
	  .bytecode_array = { 32 }, .scope_info = { 32 }, .page = { 0, 16 }, .heap = { 0x228, 0x240 },
	  .script_source_url = 112 },
	{ 12, 4, .code = { 32, 8, 16, 48, 52, 32, 40 }, .deoptimization = { 2, 6, 7 }, .shared_info = { 16, 32 },
	  .bytecode_array = { 24 }, .scope_info = { 32, 0, 3 }, .page = { 0, 24 }, .heap = { 0x198, 0x1b0 },
	  .script_source_url = 112 },
	{ 13, 6, .code = { 32, 8, 16, 52, 56, 32, 40 }, .deoptimization = { 3, 7, 8 }, .shared_info = { 24, 40 },
	  .bytecode_array = { 24 }, .scope_info = { 48, 32, 5 }, .page = { 8, 64 }, .heap = { 0x220, 0x238 },
	  .script_source_url = 112 },
};

enum constant {
	MAJOR,
	MINOR,
	BYTECODE_SIZES,
	TAGGED_BYTES,
	BASELINE_KIND,
	BYTECODE_START,
	MAP_TYPE,
	CODE_FLAGS,
	CODE_SIZE,
	CODE_HEADER,
	LITERALS_INDEX,
	INLINING_INDEX,
	CONSTANT_COUNT
};

static const char *const constant_names[CONSTANT_COUNT] = {
	[MAJOR] = "_ZN2v88internal7Version6major_E",
	[MINOR] = "_ZN2v88internal7Version6minor_E",
	[BYTECODE_SIZES] = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE",
	[TAGGED_BYTES] = "v8dbg_TaggedSize",
	[BASELINE_KIND] = "v8dbg_CodeKindBaseline",
	[BYTECODE_START] = "v8dbg_class_BytecodeArray__data__uintptr_t",
	[MAP_TYPE] = "v8dbg_type_Map__MAP_TYPE",
	[CODE_FLAGS] = "v8dbg_class_Code__flags__uint32_t",
	[CODE_SIZE] = "v8dbg_class_Code__instruction_size__int",
	[CODE_HEADER] = "v8dbg_class_Code__instruction_start__uintptr_t",
	[LITERALS_INDEX] = "v8dbg_DeoptimizationDataLiteralArrayIndex",
	[INLINING_INDEX] = "v8dbg_DeoptimizationDataInliningPositionsIndex",
};

static const struct {
	const char *name;
	enum v8_type type;
	bool is_optional; /* it is in some versions only */
} type_names[] = {
	{ "v8dbg_type_ByteArray__BYTE_ARRAY_TYPE", V8_BYTE_ARRAY },
	{ "v8dbg_type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE", V8_BYTE_ARRAY, true },
	{ "v8dbg_type_FixedArray__FIXED_ARRAY_TYPE", V8_FIXED_ARRAY },
	{ "v8dbg_type_WeakFixedArray__WEAK_FIXED_ARRAY_TYPE", V8_FIXED_ARRAY },
	{ "v8dbg_type_TrustedFixedArray__TRUSTED_FIXED_ARRAY_TYPE", V8_FIXED_ARRAY, true },
	{ "v8dbg_type_TrustedWeakFixedArray__TRUSTED_WEAK_FIXED_ARRAY_TYPE", V8_FIXED_ARRAY, true },
	{ "v8dbg_type_ProtectedFixedArray__PROTECTED_FIXED_ARRAY_TYPE", V8_FIXED_ARRAY, true },
	{ "v8dbg_type_WeakArrayList__WEAK_ARRAY_LIST_TYPE", V8_WEAK_ARRAY_LIST },
	{ "v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE", V8_BYTECODE_ARRAY },
	{ "v8dbg_type_Code__CODE_TYPE", V8_CODE },
	{ "v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE", V8_INSTRUCTION_STREAM, true },
	{ "v8dbg_type_DebugInfo__DEBUG_INFO_TYPE", V8_DEBUG_INFO },
	{ "v8dbg_type_InterpreterData__INTERPRETER_DATA_TYPE", V8_INTERPRETER_DATA },
	{ "v8dbg_type_PropertyCell__PROPERTY_CELL_TYPE", V8_PROPERTY_CELL },
	{ "v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE", V8_SCOPE_INFO },
	{ "v8dbg_type_Script__SCRIPT_TYPE", V8_SCRIPT },
	{ "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", V8_SHARED_INFO },
	{ "v8dbg_type_SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER_TYPE", V8_SHARED_INFO_WRAPPER, true },
	{ "v8dbg_type_UncompiledDataWithPreparseData__UNCOMPILED_DATA_WITH_PREPARSE_DATA_TYPE", V8_UNCOMPILED_DATA },
	{ "v8dbg_type_UncompiledDataWithPreparseDataAndJob__UNCOMPILED_DATA_WITH_PREPARSE_DATA_AND_JOB_TYPE",
	  V8_UNCOMPILED_DATA },
	{ "v8dbg_type_UncompiledDataWithoutPreparseData__UNCOMPILED_DATA_WITHOUT_PREPARSE_DATA_TYPE",
	  V8_UNCOMPILED_DATA },
	{ "v8dbg_type_UncompiledDataWithoutPreparseDataWithJob__UNCOMPILED_DATA_WITHOUT_PREPARSE_DATA_WITH_JOB_TYPE",
	  V8_UNCOMPILED_DATA },
};

#define SYMBOL_COUNT (CONSTANT_COUNT + ARRAY_SIZE(type_names))

/* The value of an int variable, or -1 if there is none. One whose value is 0 may have no bytes in the file. */
static int32_t read_constant(const struct elf_file *file, uint64_t vaddr)
{
	int32_t value = vaddr ? 0 : -1;
	if (vaddr)
		cursor_peek(elf_file_bytes_at(file, vaddr), 0, &value);
	return value;
}

/* The table's length is not stated, but each row begins with the four prefixes, of one byte each, and then a bytecode
 * that has no operands and some that have more and more. Only the true length makes every size grow with the scale. */
static void read_bytecode_sizes(struct v8_layout *layout, struct cursor table)
{
	for (size_t count = V8_MAX_BYTECODES / 2; count <= V8_MAX_BYTECODES && 3 * count <= table.left; count++) {
		const uint8_t *single = table.at, *twice = single + count, *fourfold = twice + count;
		size_t i = 0;
		while (i < count && single[i] > 0 && single[i] <= twice[i] && twice[i] <= fourfold[i] &&
		       (single[i] > 1 || fourfold[i] == 1))
			i++;
		if (i < count)
			continue;
		memcpy(layout->bytecode_sizes, table.at, 3 * count);
		layout->bytecode_count = (unsigned)count;
		return;
	}
}

static bool read_types(struct v8_layout *layout, const int32_t *values)
{
	memset(layout->types, V8_OTHER_OBJECT, sizeof(layout->types));
	memset(layout->types, V8_STRING, V8_STRING_TYPES);
	for (size_t i = 0; i < ARRAY_SIZE(type_names); i++) {
		if (values[i] >= V8_STRING_TYPES && values[i] < V8_INSTANCE_TYPES)
			layout->types[values[i]] = (uint8_t)type_names[i].type;
		else if (!type_names[i].is_optional)
			return false;
	}
	return true;
}

/* Whether those constants that the build has say the same as the table. */
static bool agrees(const struct v8_layout *layout, const int32_t *values)
{
	const int32_t expected[CONSTANT_COUNT] = { [CODE_FLAGS] = layout->code.flags,
						   [CODE_SIZE] = layout->code.size,
						   [LITERALS_INDEX] = layout->deoptimization.literals,
						   [INLINING_INDEX] = layout->deoptimization.inlining };
	for (size_t i = 0; i < CONSTANT_COUNT; i++)
		if (expected[i] && values[i] >= 0 && values[i] != expected[i])
			return false;
	return values[BASELINE_KIND] > 0 && values[BYTECODE_START] > 0 && values[MAP_TYPE] > 0;
}

const char *v8_layout_read(struct v8_layout *layout, const struct elf_file *file)
{
	const char *names[SYMBOL_COUNT];
	uint64_t vaddrs[SYMBOL_COUNT] = { 0 };
	int32_t values[SYMBOL_COUNT];
	for (size_t i = 0; i < SYMBOL_COUNT; i++)
		names[i] = i < CONSTANT_COUNT ? constant_names[i] : type_names[i - CONSTANT_COUNT].name;
	symbols_find_by_name(file, names, SYMBOL_COUNT, vaddrs);
	for (size_t i = 0; i < SYMBOL_COUNT; i++)
		values[i] = read_constant(file, vaddrs[i]);

	*layout = (struct v8_layout){ (unsigned)MAX(values[MAJOR], 0), (unsigned)MAX(values[MINOR], 0) };
	if (values[MAJOR] <= 0 || values[TAGGED_BYTES] < 0)
		return "that build does not describe its objects";
	if (values[TAGGED_BYTES] != sizeof(uint64_t) || file->isa != isa_host())
		return "that build has compressed pointers";
	const struct v8_layout *known = versions;
	while (known->major != layout->major || known->minor != layout->minor)
		if (++known == versions + ARRAY_SIZE(versions))
			return "that version is unknown to it";
	*layout = *known;
	if (!agrees(layout, values) || !read_types(layout, values + CONSTANT_COUNT))
		return "its objects are not laid out as in other builds of that version";
	/* The header of a Code that holds its instructions is padded to their alignment, which depends on the machine.
	 */
	if (!layout->code.stream && values[CODE_HEADER] > layout->code.flags &&
	    values[CODE_HEADER] < layout->code.header_bytes)
		layout->code.header_bytes = (uint16_t)values[CODE_HEADER];
	layout->code.baseline_kind = (uint8_t)values[BASELINE_KIND];
	layout->bytecode_array.bytes = (uint16_t)values[BYTECODE_START];
	layout->map_type = (uint16_t)values[MAP_TYPE];
	if (vaddrs[BYTECODE_SIZES])
		read_bytecode_sizes(layout, elf_file_bytes_at(file, vaddrs[BYTECODE_SIZES]));
	return NULL;
}

static bool updates_field(const struct isa *isa, struct cursor code, int64_t offset)
{
	for (struct operands next; isa->operands(code, 0, &next) == 0; cursor_skip(&code, next.length))
		if (next.count > 0 && next.items[0].kind == OPERAND_MEMORY && next.items[0].is_written &&
		    next.items[0].memory.displacement == offset)
			return true;
	return false;
}

const char *v8_layout_check(const struct v8_layout *layout, const struct elf_file *file, const struct symbols *symbols)
{
	vec_foreach(symbol, &symbols->all) {
		/* The size spares most symbols the cache miss of their name. */
		if (symbol->size < 256 || symbol->size > 2048 || !streq(symbol->name, MARK_COMPACT_SYMBOL))
			continue;
		struct cursor code = elf_file_bytes_at(file, symbol->start);
		if (code.left >= symbol->size &&
		    !updates_field(file->isa, cursor_of(code.at, symbol->size), layout->heap.mark_compacts))
			return "its heap is not laid out as in other builds of that version";
		break;
	}
	return NULL;
}
