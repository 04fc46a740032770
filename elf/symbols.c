#include "elf/symbols.h"

#include <sys/mman.h>

#include "elf/demangle.h"
#include "elf/names/dynamic_symbols.h"
#include "elf/names/rust_legacy.h"

/* How many symbols a lookup steps back to find one that encloses the address. The bound keeps a miss cheap. */
#define MAX_NESTED 64
/* The most entries to prefault for a symbol table, whose count includes symbols that are not kept. */
#define MAX_POPULATED 100000
#define PREFETCHED_NAMES 16

/* The bits of a symbol's rank. */
enum {
	RANK_LOCAL = 1,
	RANK_UNTYPED = 2
};

struct table {
	Elf_Data *entries, *names;
	size_t count;
	bool has_locals;
	const char *array; /* the entries as GElf_Sym, unless gelf_getsym() has to widen them */
};

/* Prefaults memory that is about to be written: one madvise() is several times cheaper than a fault for each page. */
static void populate(void *memory, size_t size)
{
	const size_t page = (size_t)getpagesize();
	if (size > 2 * page)
		madvise((void *)ALIGN_UP((uintptr_t)memory, page), size - 2 * page, MADV_POPULATE_WRITE);
}

/* The result's `entries` is NULL if the table is damaged. */
static struct table make_table(const struct elf_file *file, Elf_Data *entries, Elf_Data *names, bool has_locals)
{
	if (!entries || !names || !names->d_buf || names->d_size == 0)
		return (struct table){ 0 };
	if (((const char *)names->d_buf)[names->d_size - 1] != '\0')
		return (struct table){ 0 };
	size_t count = entries->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
	bool is_array = gelf_getclass(file->elf) == ELFCLASS64 && entries->d_type == ELF_T_SYM;
	return (struct table){ entries, names, MIN(count, INT32_MAX), has_locals, is_array ? entries->d_buf : NULL };
}

/* Advances *section to the next symbol table, or returns false. */
static bool next_table(const struct elf_file *file, Elf_Scn **section, struct table *ret)
{
	for (GElf_Shdr header; (*section = elf_nextscn(file->elf, *section));) {
		if (!gelf_getshdr(*section, &header) || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		Elf_Data *names = elf_getdata(elf_getscn(file->elf, header.sh_link), NULL);
		*ret = make_table(file, elf_getdata(*section, NULL), names, header.sh_type == SHT_SYMTAB);
		return true;
	}
	return false;
}

/* The name of a symbol that the file defines, or NULL. */
static inline const char *read_entry(const struct table *table, size_t index, GElf_Sym *ret)
{
	if (table->array)
		memcpy(ret, table->array + index * sizeof(*ret), sizeof(*ret));
	else if (!gelf_getsym(table->entries, (int)index, ret))
		return NULL;
	if (ret->st_shndx == SHN_UNDEF || ret->st_shndx == SHN_ABS || ret->st_name == 0 ||
	    ret->st_name >= table->names->d_size)
		return NULL;
	return (const char *)table->names->d_buf + ret->st_name;
}

/* Whether an untyped symbol marks a place rather than a function: the linker's bounds of a section, a mapping symbol
 * such as "$x", or a label inside a function, such as ".L3" or nasm's "function.loop". */
static bool is_marker(const GElf_Sym *entry, const char *name)
{
	if (name[0] == '$' || starts_with(name, "__start_") || starts_with(name, "__stop_"))
		return true;
	return GELF_ST_BIND(entry->st_info) == STB_LOCAL && strchr(name, '.');
}

/* Whether a symbol without a size starts some code. Hand-written assembly often gives its functions no size. */
static bool starts_code(const struct elf_file *from, const GElf_Sym *entry, const char *name)
{
	int type = GELF_ST_TYPE(entry->st_info);
	/* mold calls its stubs "name$plt". plt.c gives them the same names with every linker. */
	if (type == STT_OBJECT || strstr(name, "$plt") || (type == STT_NOTYPE && is_marker(entry, name)))
		return false;
	GElf_Shdr section;
	if (!gelf_getshdr(elf_getscn(from->elf, entry->st_shndx), &section))
		return type != STT_NOTYPE;
	return section.sh_flags & SHF_EXECINSTR && entry->st_value - section.sh_addr < section.sh_size;
}

static uint8_t kind_of(int type)
{
	if (type == STT_OBJECT)
		return SYMBOL_DATA;
	return type == STT_GNU_IFUNC ? SYMBOL_IFUNC : SYMBOL_CODE;
}

/* The thread-local variables of a program end at the thread pointer (variant II of the ELF TLS ABI). A library's lie
 * elsewhere, but its code finds them through the GOT, so their entries are never looked up. */
static void add_thread_local(struct symbols *symbols, const struct elf_file *from, const GElf_Sym *entry,
			     const char *name)
{
	const GElf_Phdr *segment = elf_file_segment(from, PT_TLS);
	if (!segment || segment->p_memsz > INT32_MAX || segment->p_align > INT32_MAX)
		return;
	if (entry->st_size == 0 || entry->st_value > segment->p_memsz || entry->st_size > segment->p_memsz)
		return;
	uint64_t padding = -(segment->p_vaddr + segment->p_memsz) & (MAX(segment->p_align, 1) - 1);
	uint64_t start = THREAD_POINTER_VADDR - segment->p_memsz - padding + entry->st_value;
	vec_add(&symbols->all, { start, name, (uint32_t)entry->st_size, .kind = SYMBOL_DATA });
}

static void add_entry(struct symbols *symbols, const struct elf_file *from, const GElf_Sym *entry, const char *name)
{
	int type = GELF_ST_TYPE(entry->st_info);
	if (type == STT_TLS)
		add_thread_local(symbols, from, entry, name);
	if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE && type != STT_OBJECT)
		return;
	uint64_t size = entry->st_size;
	if (size > UINT32_MAX || entry->st_value > UINT64_MAX - size || (size == 0 && !starts_code(from, entry, name)))
		return;
	bool is_local = GELF_ST_BIND(entry->st_info) == STB_LOCAL;
	symbols->has_local_functions |= is_local && type == STT_FUNC;
	vec_add(&symbols->all, {
				       .start = entry->st_value,
				       .name = name,
				       .size = (uint32_t)size,
				       .rank = is_local * RANK_LOCAL + (type == STT_NOTYPE) * RANK_UNTYPED,
				       .kind = kind_of(type),
				       .is_verbatim = from->is_go && name[0] != '_',
			       });
}

static void add_table(struct symbols *symbols, const struct elf_file *from, const struct table *table)
{
	symbols->is_damaged |= !table->entries;
	symbols->has_locals |= table->has_locals;
	vec_reserve(&symbols->all, table->count);
	populate(symbols->all.items + symbols->all.count, MIN(table->count, MAX_POPULATED) * sizeof(struct symbol));
	for (size_t i = 0; i < table->count; i++) {
		GElf_Sym entry;
		const char *name = read_entry(table, i, &entry);
		if (name)
			add_entry(symbols, from, &entry, name);
	}
}

void symbols_add_file(struct symbols *symbols, const struct elf_file *file, const struct elf_file *from)
{
	GElf_Ehdr header;
	size_t section_count = 0;
	if (elf_getshdrnum(from->elf, &section_count) != 0 ||
	    (section_count == 0 && gelf_getehdr(from->elf, &header) && header.e_shoff))
		symbols->is_damaged = true;

	struct table table;
	bool has_table = false;
	for (Elf_Scn *section = NULL; next_table(from, &section, &table); has_table = true)
		add_table(symbols, from, &table);
	Elf_Data *entries, *names;
	if (!has_table && from == file && dynamic_symbols_find(file, &entries, &names) == 0) {
		table = make_table(file, entries, names, false);
		add_table(symbols, file, &table);
	}
}

/* A radix sort, and not qsort(): a large program has a million symbols, and its first sample waits until they are
 * sorted. */
static void radix_sort(struct symbols *symbols)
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

/* The few thread-local variables are sorted apart, since their high bits would double the passes over all the rest. */
void symbols_sort(struct symbols *symbols)
{
	struct symbols high = { 0 };
	size_t kept = 0;
	vec_foreach(symbol, &symbols->all) {
		if (symbol->start > INT64_MAX)
			vec_add(&high.all, *symbol);
		else
			symbols->all.items[kept++] = *symbol;
	}
	symbols->all.count = kept;
	radix_sort(symbols);
	radix_sort(&high);
	symbols_merge(symbols, &high);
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
	bool is_a_internal = starts_with(a->name, GLIBC_ALIAS_PREFIX);
	if (is_a_internal != starts_with(b->name, GLIBC_ALIAS_PREFIX))
		return !is_a_internal;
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
	const struct symbol *best = NULL, *label = NULL;
	for (size_t i = below; i-- > 0 && below - i <= MAX_NESTED;) {
		const struct symbol *symbol = &symbols->all.items[i];
		if (best && symbol->start != best->start)
			break;
		if (vaddr - symbol->start < symbol->size && (!best || is_better_alias(symbol, best)))
			best = symbol;
		if (symbol->size == 0 && symbol->start == vaddr && (!label || is_better_alias(symbol, label)))
			label = symbol;
	}
	return best ? best : label;
}

/* Whether two names of one address are mere spellings of each other, as "malloc" and "__libc_malloc" are. */
static bool is_spelling_of(const char *a, const char *b)
{
	a += strspn(a, "_");
	b += strspn(b, "_");
	return streq(a, b) || (ends_with(a, b) && a[strlen(a) - strlen(b) - 1] == '_') ||
	       (ends_with(b, a) && b[strlen(b) - strlen(a) - 1] == '_');
}

char *symbols_folded_name(const struct symbols *symbols, const struct symbol *symbol)
{
	size_t first = vec_partition_point(&symbols->all, it->start < symbol->start);
	_cleanup_free_ char *name = NULL;
	for (size_t i = first; i < MIN(symbols->all.count, first + MAX_NESTED); i++) {
		const struct symbol *other = &symbols->all.items[i];
		if (other->start != symbol->start)
			break;
		if (other->size != symbol->size || other->rank & RANK_UNTYPED || streq(other->name, symbol->name))
			continue;
		if (!name)
			name = symbol_display_name(symbol);
		_cleanup_free_ char *other_name = symbol_display_name(other);
		if (!is_spelling_of(name, other_name))
			return take_ptr(other_name);
	}
	return NULL;
}

/* Whether a local symbol can be a static function. The copies of a Rust generic, and the clones of a C++ inline
 * function, are local to many files as well, but they come from one function in the source. */
static bool may_be_static(const char *name)
{
	_cleanup_free_ char *rust_name = rust_legacy_demangle(name);
	if (rust_name || starts_with(name, "_R"))
		return false;
	if (!starts_with(name, "_Z") || !demangle_is_clone(name))
		return true;
	return starts_with(name, "_ZL") || strstr(name, "_GLOBAL__N");
}

/* A symbol table lists the local symbols of each source file after a symbol of type STT_FILE. */
struct symbol_scope symbol_find_scope(const struct symbol *symbol, const struct elf_file *from)
{
	if (!(symbol->rank & RANK_LOCAL) || !may_be_static(symbol->name))
		return (struct symbol_scope){ 0 };
	struct table table;
	for (Elf_Scn *section = NULL; next_table(from, &section, &table);) {
		struct symbol_scope scope = { 0 };
		GElf_Sym entry;
		for (size_t i = 0; i < table.count && gelf_getsym(table.entries, (int)i, &entry); i++) {
			if (GELF_ST_BIND(entry.st_info) != STB_LOCAL || entry.st_name >= table.names->d_size)
				break;
			const char *name = (const char *)table.names->d_buf + entry.st_name;
			if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
				scope = name[0] ? (struct symbol_scope){ name, i } : (struct symbol_scope){ 0 };
			else if (name == symbol->name && entry.st_value == symbol->start)
				return scope;
		}
	}
	return (struct symbol_scope){ 0 };
}

void symbols_narrow_to_gap(const struct symbols *symbols, uint64_t vaddr, uint64_t *start, uint64_t *end)
{
	size_t below = vec_partition_point(&symbols->all, it->start <= vaddr);
	const struct symbol *all = symbols->all.items;
	for (size_t i = below; i-- > 0 && below - i <= MAX_NESTED;)
		if (all[i].start + all[i].size <= vaddr)
			*start = MAX(*start, all[i].start + all[i].size);
	if (below < symbols->all.count)
		*end = MIN(*end, all[below].start);
}

char *symbol_display_name(const struct symbol *symbol)
{
	_cleanup_free_ char *name = symbol->is_verbatim ? xstrdup(symbol->name) : demangle(symbol->name);
	if (symbol->kind == SYMBOL_PLT_STUB || symbol->kind == SYMBOL_GOT_SLOT)
		return xasprintf("%s@%s", name, symbol->kind == SYMBOL_PLT_STUB ? "plt" : "got");
	return take_ptr(name);
}

/* A hash of a name's first bytes, enough of them to get past the "_ZN" and the length that start most names in C++. */
static uint8_t hash_start(const char *name)
{
	unsigned hash = 0;
	for (size_t i = 0; i < 8 && name[i]; i++)
		hash = hash * 31 + (uint8_t)name[i];
	return (uint8_t)hash;
}

void symbols_find_by_name(const struct elf_file *file, const char *const *names, size_t count, uint64_t *vaddrs)
{
	_cleanup_vec_ VEC(struct symbol) variables = { 0 };
	struct table table;
	for (Elf_Scn *section = NULL; next_table(file, &section, &table);) {
		for (size_t i = 0; i < table.count; i++) {
			GElf_Sym entry;
			const char *name = read_entry(&table, i, &entry);
			if (name && GELF_ST_TYPE(entry.st_info) == STT_OBJECT)
				vec_add(&variables, { entry.st_value, name });
		}
	}
	bool is_wanted[UINT8_MAX + 1] = { false };
	for (size_t j = 0; j < count; j++)
		is_wanted[hash_start(names[j])] = true;
	for (size_t i = 0; i < variables.count; i++) {
		/* The names are scattered over megabytes, so each is a cache miss. */
		__builtin_prefetch(variables.items[MIN(i + PREFETCHED_NAMES, variables.count - 1)].name);
		const struct symbol *variable = &variables.items[i];
		if (!is_wanted[hash_start(variable->name)])
			continue;
		for (size_t j = 0; j < count; j++)
			if (streq(variable->name, names[j]))
				vaddrs[j] = variable->start;
	}
}
