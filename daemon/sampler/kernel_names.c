#include "daemon/sampler/kernel_names.h"

#include "common/bounds.h"

/* /proc/kallsyms gives no sizes. An address this far past a symbol is more likely in code that has no symbol. */
#define MAX_FUNCTION_BYTES (64 * KIB)

struct symbol {
	uint64_t address;
	uint32_t name_offset;
	uint16_t name_length; /* 0 for a symbol that is not code */
};

struct kernel_names {
	const char *path; /* NULL once it has been read */
	byte_vec text;
	VEC(struct symbol) symbols;
};

struct kernel_names *kernel_names_new(const char *kallsyms_path)
{
	struct kernel_names *names = xcalloc(1, sizeof(*names));
	names->path = kallsyms_path;
	return names;
}

void kernel_names_free(struct kernel_names *names)
{
	if (!names)
		return;
	vec_free(&names->text);
	vec_free(&names->symbols);
	free(names);
}

static int compare_symbols(const void *a, const void *b)
{
	const struct symbol *x = a, *y = b;
	return x->address != y->address ? COMPARE(x->address, y->address) : COMPARE(x->name_offset, y->name_offset);
}

static void add_line(struct kernel_names *names, struct cursor line)
{
	uint64_t address;
	char type[3];
	struct cursor name;
	if (cursor_hex(&line, &address) < 0 || address == 0 || cursor_read(&line, &type) < 0 ||
	    !cursor_field(&line, '\t', &name))
		return;
	/* BPF programs stay unnamed, since their names would show what other users run. */
	bool is_code = strchr("tTwW", type[1]) && !cursor_accept(&line, "[bpf]");
	/* The padding before each function has a symbol too, and never runs. */
	if (cursor_accept(&(struct cursor){ name.at, name.left }, "__pfx_"))
		return;
	uint16_t length = is_code ? (uint16_t)name.left : 0;
	vec_add(&names->symbols, { address, (uint32_t)names->text.count, length });
	/* The NUL keeps the offsets in the order of the file. */
	vec_append(&names->text, name.at, length);
	vec_add(&names->text, '\0');
}

static void load(struct kernel_names *names)
{
	FILE *file = fopen(take_ptr(names->path), "re");
	if (!file)
		return;
	_cleanup_free_ char *line = NULL;
	size_t capacity = 0;
	for (ssize_t length; names->text.count < MAX_PROC_FILE_BYTES && (length = getline(&line, &capacity, file)) > 0;)
		add_line(names, cursor_of(line, (size_t)length - (line[length - 1] == '\n')));
	fclose(file);
	vec_sort(&names->symbols, compare_symbols);
}

uint32_t kernel_names_find(struct kernel_names *names, uint64_t address, struct cursor *ret_name)
{
	if (names->path)
		load(names);
	size_t count = vec_partition_point(&names->symbols, it->address <= address);
	const struct symbol *symbol = count ? &names->symbols.items[count - 1] : NULL;
	if (!symbol || symbol->name_length == 0 || address - symbol->address > MAX_FUNCTION_BYTES)
		return 0;
	*ret_name = cursor_of(names->text.items + symbol->name_offset, symbol->name_length);
	return (uint32_t)count;
}
