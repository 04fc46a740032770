#include <elf.h>

#include "tests/unit/test.h"

#include "elf/demangle.h"
#include "elf/functions/function_bounds.h"

#define TEXT_VADDR 0x1000

static void assert_demangles(const char *symbol, const char *expected)
{
	_cleanup_free_ char *name = demangle(symbol);
	assert_string_equal(name, expected);
}

TEST(what_the_toolchain_adds_to_a_name_is_dropped)
{
	assert_demangles("_Z4stepl.part.0", "step(long)");
	assert_demangles("parse.isra.0.constprop.12.cold", "parse");
	assert_demangles("parse.llvm.1234567", "parse");
	assert_demangles("__GI__IO_default_xsputn", "_IO_default_xsputn");
	assert_demangles("main.partition", "main.partition");
	assert_demangles("helper.lto_priv.1", "helper.lto_priv.1");
	assert_demangles("example.com/ice.cold", "example.com/ice.cold");
}

TEST(legacy_rust_escapes_are_decoded)
{
	assert_demangles("_ZN4demo12gr$uf6$$udf$17h0123456789abcdefE", "demo::gr\xc3\xb6\xc3\x9f");
	assert_demangles("_ZN27_$LT$a..B$u20$as$u20$c..$C$3fmt17h0000000000000000E.llvm.12AB", "<a::B as c::,::fmt");
	assert_demangles("_ZN1a27$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE.7", "a::{{closure}}");
}

static char *repeat(const char *start, const char *part, size_t count, const char *end)
{
	VEC(char) text = { 0 };
	vec_append(&text, start, strlen(start));
	while (count-- > 0)
		vec_append(&text, part, strlen(part));
	vec_append(&text, end, strlen(end) + 1);
	return text.items;
}

TEST(long_symbols_are_demangled_and_hostile_ones_fit_the_stack)
{
	_cleanup_free_ char *symbol = repeat("_Z1f", "23a_type_with_a_long_name", 800, "");
	_cleanup_free_ char *name = repeat("f(", "a_type_with_a_long_name, ", 799, "a_type_with_a_long_name)");
	assert_demangles(symbol, name);

	static const char *const shapes[][2] = { { "_Z1f", "P" },   { "_Z1fI", "J" },   { "_Z1fI", "I" },
						 { "_Z1f", "F" },   { "_Z1f", "M" },    { "_Z", "Z" },
						 { "_Z1f", "1AI" }, { "_Z1fIX", "ng" }, { "_Z", "GA" },
						 { "_RI", "R" },    { "_Z1f", "K" },    { "_Z1fIiEv", "1AIRT_E" } };
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		for (size_t count = 2000; count < 100000; count += count / 8) {
			_cleanup_free_ char *hostile = repeat(shapes[i][0], shapes[i][1], count, "");
			assert_demangles(hostile, hostile);
		}
	}
}

/* An ELF file that has nothing but this code, at TEXT_VADDR. */
static struct elf_file *file_of(const void *code, size_t size)
{
	struct {
		Elf64_Ehdr file;
		Elf64_Phdr text;
	} headers = {
		{ { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		  ET_DYN,
		  isa_host()->elf_machine,
		  EV_CURRENT,
		  .e_phoff = sizeof(Elf64_Ehdr),
		  .e_phentsize = sizeof(Elf64_Phdr),
		  .e_phnum = 1 },
		{ PT_LOAD, PF_X, sizeof(headers), TEXT_VADDR, .p_filesz = size },
	};
	byte_vec bytes = { 0 };
	vec_append(&bytes, &headers, sizeof(headers));
	vec_append(&bytes, code, size);
	struct elf_file *file;
	assert_int_equal(elf_file_adopt_memory(bytes.items, bytes.count, &file), 0);
	return file;
}

TEST_ON(EM_X86_64, stripped_code_is_split_where_functions_start)
{
	static const char code[] = "\x74\x01\xc3\xc3\x90"  /* 0: je over a ret; ret; padding */
				   "\xff\xe0\xc3\0"        /* 5: jmp *%rax; a case; padding */
				   "\xe8\xfb\xff\xff\xff"; /* 9: a call to itself */
	static const uint8_t starts[] = { 0, 0, 0, 0, 0, 5, 5, 5, 5, 9, 9, 9, 9, 9 };
	_cleanup_(elf_file_freep) struct elf_file *file = file_of(code, sizeof(starts));
	_cleanup_(function_starts_clear) struct function_starts cache = { 0 };
	for (size_t i = 0; i < sizeof(starts); i++) {
		struct function_bounds bounds =
			function_bounds_find(file, &(struct symbols){ 0 }, &cache, TEXT_VADDR + i, BOUNDS_ALWAYS);
		assert_true(bounds.has_entry);
		assert_int_equal(bounds.start, TEXT_VADDR + starts[i]);
	}
}

TEST(bounds_in_random_code_hold_their_address)
{
	const size_t size = 300000;
	_cleanup_free_ uint8_t *code = xcalloc(size, 1);
	for (size_t i = 0; i < size; i++)
		code[i] = (uint8_t)test_random(256);
	_cleanup_(elf_file_freep) struct elf_file *file = file_of(code, size);
	_cleanup_(function_starts_clear) struct function_starts cache = { 0 };
	for (int i = 0; i < 10000; i++) {
		uint64_t vaddr = test_random(size + 2 * (size_t)TEXT_VADDR);
		struct function_bounds bounds =
			function_bounds_find(file, &(struct symbols){ 0 }, &cache, vaddr, BOUNDS_ALWAYS);
		assert_in_range(vaddr, bounds.start, bounds.end - 1);
	}
}

TEST(branch_targets_do_not_make_all_of_a_large_file_be_decoded)
{
	const size_t size = 4000000;
	_cleanup_free_ uint8_t *code = xcalloc(size, 1);
	_cleanup_(elf_file_freep) struct elf_file *file = file_of(code, size);
	_cleanup_(function_starts_clear) struct function_starts cache = { 0 };
	for (uint64_t vaddr = TEXT_VADDR; vaddr < size; vaddr += 10000)
		function_bounds_find(file, &(struct symbols){ 0 }, &cache, vaddr, BOUNDS_IF_CHEAP);
	assert_in_range(cache.called.count, 1, 10);
}
