#include "daemon/resolver/runtimes/native/elf_data.h"

#include "common/bounds.h"
#include "daemon/resolver/runtimes/operand_notes.h"

static size_t read_constant(void *context, uint64_t vaddr, void *buffer, size_t size)
{
	const struct image *image = context;
	struct cursor bytes = elf_file_constants_at(image->file, vaddr);
	size = MIN(size, bytes.left);
	cursor_copy(&bytes, buffer, size);
	return size;
}

static bool is_cold_part(const struct symbol *symbol)
{
	return symbol && strstr(symbol->name, ".cold");
}

/* An old rustc does not name itself in the file, but its symbols end in a hash: "17h", 16 digits and "E". */
static bool is_rust(const struct symbol *symbol)
{
	const char *hash = symbol && starts_with(symbol->name, "_ZN") ? strstr(symbol->name, "17h") : NULL;
	return hash && strspn(hash + strlen("17h"), "0123456789abcdef") == 16;
}

static struct cursor outlying_part(void *context, uint64_t vaddr, uint64_t *ret_start)
{
	struct image *image = context;
	struct function_bounds bounds =
		function_bounds_find(image->file, image_symbols(image), &image->starts, vaddr, BOUNDS_IF_CHEAP);
	struct cursor bytes = elf_file_bytes_at(image->file, bounds.start);
	bool is_tail_call = bounds.symbol && bounds.start == vaddr && !is_cold_part(bounds.symbol);
	*ret_start = bounds.start;
	return cursor_of(bytes.at, is_tail_call ? 0 : MIN(bytes.left, bounds.end - bounds.start));
}

void elf_data_note_operands(struct catalog *catalog, struct image *image, struct code *code)
{
	const struct elf_file *file = image->file;
	const struct symbols *symbols = image_symbols(image);
	const struct symbol *symbol = symbols_find(symbols, code->file_address);
	bool is_whole = code->layout == HOTASM__CODE__LAYOUT__COMPILED && code->size != CODE_WINDOW_BYTES;
	bool has_one_entry = is_whole && !is_cold_part(symbol);
	struct program_data data = {
		.address = code->file_address,
		.symbols = symbols,
		/* Go's 64-bit code takes every address relative to the pc, even where it is linked at a fixed one. */
		.absolute =
			file->is_go && file->isa->pointer_bytes == 8 ? (struct vaddr_range){ 0 } : file->fixed_range,
		.has_counted_strings = file->is_go || file->has_rust || is_rust(symbol),
		.is_go = file->is_go,
		.context = image,
		.read_constant = read_constant,
		.outlying_part = has_one_entry ? outlying_part : NULL,
	};
	operand_notes_add(catalog, code, &data);
}
