/* Holds the AT&T text against objdump's, for every distinct instruction of whole libraries. */

#include <elf.h>

#include "tests/unit/test.h"

#include "common/map.h"
#include "isa/isa.h"

struct tally {
	struct map seen;
	size_t instructions, distinct, equal;
	size_t invalid; /* bytes that objdump or the processor refuses: tables between the functions */
	size_t waiting; /* x87 instructions that objdump joins to the fwait before them */
};

/* A line of objdump's: "  ADDRESS:\tBYTES\tTEXT". */
struct listed {
	uint64_t address;
	uint8_t bytes[16];
	size_t length;
	char *text;
};

/* Drops objdump's comment, and writes a branch target, "1040 <name>", as "0x1040". */
static void drop_names(char *text)
{
	char *end = text + strcspn(text, "#<\n");
	bool has_target = *end == '<';
	while (end > text && end[-1] == ' ')
		end--;
	*end = '\0';
	if (has_target) {
		char *target = strrchr(text, ' ') + 1;
		memmove(target + 2, target, strlen(target) + 1);
		target[0] = '0';
		target[1] = 'x';
	}
}

static bool parse_line(char *line, struct listed *ret)
{
	char *at;
	*ret = (struct listed){ strtoull(line, &at, 16), .text = strrchr(line, '\t') };
	if (!starts_with(at, ":\t") || ret->text == at + 1)
		return false;
	for (at += 2; *at != ' ' && *at != '\t' && ret->length < sizeof(ret->bytes); at++)
		ret->bytes[ret->length++] = (uint8_t)strtoul(at, &at, 16);
	drop_names(++ret->text);
	return true;
}

static bool is_bad(const char *text)
{
	return strstr(text, "(bad)") || strstr(text, "bad}");
}

static void compare(const struct isa *isa, const struct listed *theirs, struct tally *tally)
{
	uint64_t key[2];
	memcpy(key, theirs->bytes, sizeof(key));
	key[1] |= (uint64_t)theirs->length << 56;
	tally->instructions++;
	if (map_get(&tally->seen, key[0], key[1]))
		return;
	map_put(&tally->seen, key[0], key[1], 1);
	tally->distinct++;

	struct cursor bytes = cursor_of(theirs->bytes, theirs->length);
	struct decoded decoded;
	char ours[256];
	if (is_bad(theirs->text) || isa->decode(bytes, theirs->address, &decoded) < 0 ||
	    isa->format(bytes, theirs->address, SYNTAX_ATT, ours, sizeof(ours)) < 0) {
		tally->invalid++;
	} else if (decoded.length < theirs->length && ends_with(ours, "fwait")) {
		tally->waiting++;
	} else if (decoded.length == theirs->length && streq(ours, theirs->text)) {
		tally->equal++;
	} else {
		for (size_t i = 0; i < theirs->length; i++)
			print_message("%02x", theirs->bytes[i]);
		print_message("\tobjdump: %s\tours: %s\n", theirs->text, ours);
	}
}

/* Other versions spell a few instructions differently. */
static void require_objdump(void)
{
	/* NOLINTNEXTLINE(cert-env33-c) */
	if (getenv("CI") || system("objdump --version | grep -q ' 2[.]40$'") == 0)
		return;
	print_message("needs objdump 2.40\n");
	skip();
}

static struct tally compare_listing(unsigned machine, const char *arguments)
{
	_cleanup_free_ char *command = xasprintf("objdump --insn-width=16 %s", arguments), *line = NULL;
	FILE *listing = popen(command, "r"); /* NOLINT(cert-env33-c) */
	assert_non_null(listing);
	struct tally tally = { 0 };
	struct listed theirs;
	for (size_t size = 0; getline(&line, &size, listing) > 0;)
		if (parse_line(line, &theirs))
			compare(isa_for(machine), &theirs, &tally);
	map_clear(&tally.seen);
	assert_int_equal(pclose(listing), 0);
	print_message("%zu instructions, %zu distinct: %zu equal, %zu after fwait, %zu invalid\n", tally.instructions,
		      tally.distinct, tally.equal, tally.waiting, tally.invalid);
	assert_int_equal(tally.equal + tally.waiting + tally.invalid, tally.distinct);
	return tally;
}

static struct tally compare_library(unsigned machine, const char *name)
{
	require_objdump();
	_cleanup_free_ char *arguments =
		xasprintf("-d \"$(cc %s -print-file-name=%s)\"", machine == EM_386 ? "-m32" : "", name);
	struct tally tally = compare_listing(machine, arguments);
	assert_true(tally.equal > 10000);
	return tally;
}

TEST(att_text_of_libc_and_libm_is_objdumps)
{
	assert_int_equal(compare_library(EM_X86_64, "libc.so.6").invalid, 0);
	assert_int_equal(compare_library(EM_X86_64, "libm.so.6").invalid, 0);
}

TEST(att_text_of_libcrypto_is_objdumps)
{
	/* Its assembly code keeps tables of constants between the functions. */
	struct tally tally = compare_library(EM_X86_64, "libcrypto.so.3");
	assert_true(tally.invalid < tally.distinct / 50);
}

TEST(att_text_of_32_bit_libm_is_objdumps)
{
	assert_int_equal(compare_library(EM_386, "libm.so.6").invalid, 0);
}

TEST(att_text_of_rare_instructions_is_objdumps)
{
	require_objdump();
	_cleanup_free_ char *object = xasprintf("%s/notation.o", test_directory());
	_cleanup_free_ char *arguments = xasprintf(
		"-d \"$(as -o %s '" SOURCE_DIRECTORY "/tests/workloads/notation.s' && echo %s)\"", object, object);
	struct tally tally = compare_listing(EM_X86_64, arguments);
	assert_true(tally.distinct > 70);
	assert_int_equal(tally.equal, tally.distinct);
}
