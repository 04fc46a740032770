#include "elf/symbols.h"

#include <sys/mman.h>

#include "elf/demangle.h"
#include "elf/eh_frame.h"

/* How many symbols a lookup steps back to find one that encloses the address. The bound keeps a miss cheap. */
#define MAX_NESTED 64
/* The most entries to prefault for a symbol table, whose count includes symbols that are not kept. */
#define MAX_POPULATED 100000

struct table {
	Elf_Data *entries, *names;
	size_t count;
	bool has_locals;
};

/* Prefaults memory that is about to be written: one madvise() is several times cheaper than a fault for each page. */
static void populate(void *memory, size_t size)
{
	const size_t page = (size_t)getpagesize();
	if (size > 2 * page)
		madvise((void *)ALIGN_UP((uintptr_t)memory, page), size - 2 * page, MADV_POPULATE_WRITE);
}

/* Advances *section to the next symbol table, or returns false. ret->entries is NULL if that table is damaged. */
static bool next_table(const struct elf_file *file, Elf_Scn **section, struct table *ret)
{
	for (GElf_Shdr header; (*section = elf_nextscn(file->elf, *section));) {
		if (!gelf_getshdr(*section, &header) || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		*ret = (struct table){ elf_getdata(*section, NULL),
				       elf_getdata(elf_getscn(file->elf, header.sh_link), NULL), 0,
				       header.sh_type == SHT_SYMTAB };
		const Elf_Data *names = ret->names;
		if (!names || !names->d_buf || names->d_size == 0 ||
		    ((const char *)names->d_buf)[names->d_size - 1] != '\0')
			ret->entries = NULL;
		if (ret->entries)
			ret->count =
				MIN(ret->entries->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT), INT32_MAX);
		return true;
	}
	return false;
}

/* The name of a symbol that the file defines, or NULL. */
static const char *read_entry(const struct table *table, size_t index, GElf_Sym *ret)
{
	if (!gelf_getsym(table->entries, (int)index, ret) || ret->st_shndx == SHN_UNDEF || ret->st_shndx == SHN_ABS ||
	    ret->st_name == 0 || ret->st_name >= table->names->d_size)
		return NULL;
	return (const char *)table->names->d_buf + ret->st_name;
}

/* Hand-written assembly often gives a function no size. Its FDE in .eh_frame then supplies one; without an FDE the size
 * stays 0, since a guess could put the name on other code. */
static uint64_t size_from_fde(const struct elf_file *file, uint64_t vaddr)
{
	uint64_t start, end;
	if (eh_frame_function_bounds(file, vaddr, &start, &end) < 0 || start != vaddr)
		return 0;
	return end - start;
}

static uint8_t kind_of(int type)
{
	if (type == STT_OBJECT)
		return SYMBOL_DATA;
	return type == STT_GNU_IFUNC ? SYMBOL_IFUNC : SYMBOL_CODE;
}

static void add_entry(struct symbols *symbols, const struct elf_file *file, const GElf_Sym *entry, const char *name)
{
	int type = GELF_ST_TYPE(entry->st_info);
	if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE && type != STT_OBJECT)
		return;
	uint64_t size = entry->st_size;
	if (size == 0 && type != STT_OBJECT)
		size = size_from_fde(file, entry->st_value);
	if (size == 0 || size > UINT32_MAX || entry->st_value > UINT64_MAX - size)
		return;
	vec_add(&symbols->all, {
				       .start = entry->st_value,
				       .name = name,
				       .size = (uint32_t)size,
				       .rank = (GELF_ST_BIND(entry->st_info) == STB_LOCAL) + 2 * (type == STT_NOTYPE),
				       .kind = kind_of(type),
			       });
}

void symbols_add_file(struct symbols *symbols, const struct elf_file *file, const struct elf_file *from)
{
	GElf_Ehdr header;
	size_t section_count = 0;
	if (elf_getshdrnum(from->elf, &section_count) != 0 ||
	    (section_count == 0 && gelf_getehdr(from->elf, &header) && header.e_shoff))
		symbols->is_damaged = true;

	struct table table;
	for (Elf_Scn *section = NULL; next_table(from, &section, &table);) {
		symbols->is_damaged |= !table.entries;
		symbols->has_locals |= table.entries && table.has_locals;
		vec_reserve(&symbols->all, table.count);
		populate(symbols->all.items + symbols->all.count,
			 MIN(table.count, MAX_POPULATED) * sizeof(struct symbol));
		for (size_t i = 0; i < table.count; i++) {
			GElf_Sym entry;
			const char *name = read_entry(&table, i, &entry);
			if (name)
				add_entry(symbols, file, &entry, name);
		}
	}
}

/* A radix sort, and not qsort(): a large program has a million symbols, and its first sample waits until they are
 * sorted. */
void symbols_sort(struct symbols *symbols)
{
	enum {
		BITS = 13
	};
	size_t count = symbols->all.count, room = symbols->all.capacity;
	uint64_t varying = 0;
	vec_foreach(symbol, &symbols->all)
		varying |= symbol->start ^ symbols->all.items[0].start;

	_cleanup_free_ struct symbol *spare = xreallocarray(NULL, room, sizeof(*spare));
	populate(spare, count * sizeof(*spare));
	for (unsigned shift = 0; shift < 64 && varying >> shift; shift += BITS) {
		uint32_t places[(1 << BITS) + 1] = { 0 };
		struct symbol *from = symbols->all.items;
		for (size_t i = 0; i < count; i++)
			places[(from[i].start >> shift & ((1 << BITS) - 1)) + 1]++;
		for (size_t i = 1; i < ARRAY_SIZE(places); i++)
			places[i] += places[i - 1];
		for (size_t i = 0; i < count; i++)
			spare[places[from[i].start >> shift & ((1 << BITS) - 1)]++] = from[i];
		symbols->all.items = spare;
		spare = from;
	}
}

void symbols_merge(struct symbols *symbols, struct symbols *more)
{
	size_t old = symbols->all.count, added = more->all.count;
	vec_reserve(&symbols->all, added);
	symbols->all.count += added;
	for (struct symbol *all = symbols->all.items; added > 0;) {
		size_t last = old + added - 1;
		if (old > 0 && all[old - 1].start > more->all.items[added - 1].start)
			all[last] = all[--old];
		else
			all[last] = more->all.items[--added];
	}
	vec_free(&more->all);
}

static bool is_better_alias(const struct symbol *a, const struct symbol *b)
{
	size_t a_underscores = strspn(a->name, "_"), b_underscores = strspn(b->name, "_");
	if (a->rank != b->rank)
		return a->rank < b->rank;
	if (a_underscores != b_underscores)
		return a_underscores < b_underscores;
	/* "name@VERSION" is an outdated version, kept for old programs; the default one is "name@@VERSION" or has no
	 * "@". */
	const char *a_version = strchr(a->name, '@'), *b_version = strchr(b->name, '@');
	bool is_a_old = a_version && a_version[1] != '@', is_b_old = b_version && b_version[1] != '@';
	size_t a_length = strcspn(a->name, "@"), b_length = strcspn(b->name, "@");
	if (is_a_old != is_b_old)
		return is_b_old;
	return a_length != b_length ? a_length < b_length : strcmp(a->name, b->name) < 0;
}

const struct symbol *symbols_find(const struct symbols *symbols, uint64_t vaddr)
{
	size_t below = vec_partition_point(&symbols->all, it->start <= vaddr);
	const struct symbol *best = NULL;
	for (size_t i = below; i-- > 0 && below - i <= MAX_NESTED;) {
		const struct symbol *symbol = &symbols->all.items[i];
		if (best && symbol->start != best->start)
			break;
		if (vaddr - symbol->start < symbol->size && (!best || is_better_alias(symbol, best)))
			best = symbol;
	}
	return best;
}

void symbols_narrow_to_gap(const struct symbols *symbols, uint64_t vaddr, uint64_t *start, uint64_t *end)
{
	size_t below = vec_partition_point(&symbols->all, it->start <= vaddr);
	const struct symbol *all = symbols->all.items;
	if (below > 0 && all[below - 1].start + all[below - 1].size <= vaddr)
		*start = MAX(*start, all[below - 1].start + all[below - 1].size);
	if (below < symbols->all.count)
		*end = MIN(*end, all[below].start);
}

char *symbol_display_name(const struct symbol *symbol)
{
	_cleanup_free_ char *name = demangle(symbol->name);
	if (symbol->kind == SYMBOL_PLT_STUB || symbol->kind == SYMBOL_GOT_SLOT)
		return xasprintf("%s@%s", name, symbol->kind == SYMBOL_PLT_STUB ? "plt" : "got");
	return take_ptr(name);
}

void symbols_find_by_name(const struct elf_file *file, const char *const *names, size_t count, uint64_t *vaddrs)
{
	struct table table;
	for (Elf_Scn *section = NULL; next_table(file, &section, &table);) {
		for (size_t i = 0; i < table.count; i++) {
			GElf_Sym entry;
			const char *name = read_entry(&table, i, &entry);
			for (size_t j = 0; name && GELF_ST_TYPE(entry.st_info) == STT_OBJECT && j < count; j++)
				if (name[0] == names[j][0] && name[1] == names[j][1] && name[2] == names[j][2] &&
				    streq(name, names[j]))
					vaddrs[j] = entry.st_value;
		}
	}
}
