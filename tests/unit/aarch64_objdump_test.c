/* Holds aarch64 instructions against objdump's: their text, where they lead, and their operands. */

#include <ctype.h>
#include <elf.h>
#include <fnmatch.h>

#include "tests/unit/test.h"

#include "common/map.h"
#include "isa/isa.h"

#define LIBRARIES "/usr/aarch64-linux-gnu/lib"
#define MAX_TOKENS 32
#define STACK_POINTER 31

/* An instruction's words, numbers and brackets, each in one spelling. */
struct tokens {
	char items[MAX_TOKENS][32];
	size_t count;
};

struct listed {
	uint64_t address;
	uint32_t word;
	const char *text;
	struct tokens tokens;
};

struct tally {
	size_t instructions, distinct, targets, wrong;
};

static char *next_token(struct tokens *tokens)
{
	assert_true(tokens->count < MAX_TOKENS);
	return tokens->items[tokens->count++];
}

/* A list of registers can be written as a range. */
static void add_range(struct tokens *tokens, const char *first, const char *last)
{
	for (long number = strtol(first + 1, NULL, 10); number <= strtol(last + 1, NULL, 10); number++)
		snprintf(next_token(tokens), sizeof(tokens->items[0]), "%c%ld%s", first[0], number, strchr(last, '.'));
}

static void add_number(struct tokens *tokens, const char *text)
{
	if (strchr(text, '.'))
		snprintf(next_token(tokens), sizeof(tokens->items[0]), "%.8g", strtod(text, NULL));
	else
		snprintf(next_token(tokens), sizeof(tokens->items[0]), "%llx", strtoull(text, NULL, 0));
}

/* sxtl and uxtl are shifts by 0. */
static void expand_alias(struct tokens *tokens)
{
	char *mnemonic = tokens->items[0];
	if (!starts_with(mnemonic + 1, "xtl"))
		return;
	copy_text(mnemonic + 1, sizeof(tokens->items[0]) - 1, mnemonic[4] == '2' ? "shll2" : "shll");
	add_number(tokens, "0");
}

/* Undoes the differences of spelling that docs/aarch64.md lists, and no others. */
static struct tokens tokens_of(const char *text)
{
	static const char *const synonyms[][2] = {
		{ "cs", "hs" }, { "cc", "lo" }, { "b.cs", "b.hs" }, { "b.cc", "b.lo" }
	};
	struct tokens tokens = { 0 };
	for (size_t length; *(text += strspn(text, " \t,#")); text += length) {
		length = MAX(strcspn(text, " \t,[]{}!"), 1);
		if (starts_with(text + length, " - "))
			length += 3 + strcspn(text + length + 3, " ");
		_cleanup_free_ char *token = xasprintf("%.*s", (int)length, text);
		for (char *letter = token; *letter; letter++)
			*letter = (char)tolower(*letter);
		const char *spelling = token, *dash = strchr(token, '-');
		for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++)
			if (streq(token, synonyms[i][0]))
				spelling = synonyms[i][1];
		if (isdigit(*token) || *token == '-')
			add_number(&tokens, token);
		else if (dash && strchr(dash, '.'))
			add_range(&tokens, token, dash + strspn(dash, "- "));
		else
			copy_text(next_token(&tokens), sizeof(tokens.items[0]), spelling);
	}
	expand_alias(&tokens);
	return tokens;
}

/* Whether a negative number has been written as the bits of a 32-bit register or element. */
static bool is_low_half(const char *number, const char *half)
{
	return starts_with(number, "ffffffff") && strlen(number) == 16 && streq(number + 8, half);
}

static bool are_same(const struct tokens *a, const struct tokens *b)
{
	for (size_t i = 0; i < MAX_TOKENS; i++)
		if (!streq(a->items[i], b->items[i]) && !is_low_half(a->items[i], b->items[i]) &&
		    !is_low_half(b->items[i], a->items[i]))
			return false;
	return true;
}

/* "  ADDRESS:\tWORD \tTEXT", where a target is "1040 <name>" and a comment follows // or ;. */
static bool parse_line(char *line, struct listed *ret)
{
	char *at;
	ret->address = strtoull(line, &at, 16);
	if (!starts_with(at, ":\t"))
		return false;
	ret->word = (uint32_t)strtoul(at + 1, &at, 16);
	char *comment = strstr(at, "//") ?: at + strcspn(at, ";\n"), *name = strstr(at, " <");
	*comment = '\0';
	if (name && name < comment) {
		char *target = name;
		while (isxdigit(target[-1]))
			target--;
		memmove(target + 2, target, (size_t)(name - target));
		target[0] = '0';
		target[1] = 'x';
		name[2] = '\0';
	}
	ret->text = at + strspn(at, " \t");
	ret->tokens = tokens_of(ret->text);
	return ret->tokens.count > 0 && ret->text[0] != '.';
}

static bool is_one_of(const char *mnemonic, const char *patterns)
{
	_cleanup_free_ char *copy = xstrdup(patterns);
	for (char *rest = copy; rest;)
		if (fnmatch(strsep(&rest, " "), mnemonic, 0) == 0)
			return true;
	return false;
}

static bool has_token(const struct tokens *tokens, const char *wanted)
{
	for (size_t i = 1; i < tokens->count; i++)
		if (streq(tokens->items[i], wanted))
			return true;
	return false;
}

/* The number of a general register or of the stack pointer, or -1. */
static int general_number(const char *token)
{
	if (streq(token, "sp") || streq(token, "wsp"))
		return STACK_POINTER;
	return strchr("wx", token[0]) && isdigit(token[1]) ? (int)strtol(token + 1, NULL, 10) : -1;
}

static bool has_right_flow(const struct listed *theirs, const struct decoded *decoded)
{
	const char *mnemonic = theirs->tokens.items[0];
	uint64_t last = strtoull(theirs->tokens.items[theirs->tokens.count - 1], NULL, 16);
	if (is_one_of(mnemonic, "b b.al b.nv bc.al bc.nv"))
		return decoded->flow == FLOW_JUMP && decoded->target == last;
	if (is_one_of(mnemonic, "b.* bc.* cbz cbnz tbz tbnz"))
		return decoded->flow == FLOW_BRANCH && decoded->target == last;
	if (streq(mnemonic, "bl"))
		return decoded->flow == FLOW_CALL && decoded->target == last;
	if (decoded->target != 0 || (decoded->reference != 0 && decoded->reference != last))
		return false;
	if (is_one_of(mnemonic, "br bra?* blr*"))
		return decoded->flow == (mnemonic[1] == 'l' ? FLOW_CALL : FLOW_JUMP);
	if (is_one_of(mnemonic, "ret*"))
		return decoded->flow == FLOW_RETURN;
	if (is_one_of(mnemonic, "udf brk hlt hvc smc dcps? eret* drps tcancel"))
		return decoded->flow == FLOW_TRAP;
	return decoded->flow == (streq(mnemonic, "nop") ? FLOW_PADDING : FLOW_NEXT);
}

/* The general registers that the text shows to be written: a destination, a second that is loaded, and a base. */
static uint64_t written_by(const struct tokens *tokens)
{
	const char *mnemonic = tokens->items[0];
	uint64_t written = 0;
	bool only_reads =
		is_one_of(mnemonic, "st* cmp* cmn tst ccm? cb* tb* br* blr* ret* ctermeq ctermne setf* rmif wf?t") &&
		!is_one_of(mnemonic, "stx* stlx* st64bv*");
	bool is_atomic = is_one_of(mnemonic, "ldadd* ldclr* ldeor* ldset* ld[su]m[ai][xn]* swp*");
	if (!only_reads)
		written |= register_bit(general_number(tokens->items[is_atomic ? 2 : 1]));
	if (is_one_of(mnemonic, "ldp ldpsw ldnp ldxp ldaxp casp*"))
		written |= register_bit(general_number(tokens->items[2]));
	for (size_t i = 1; i + 3 < tokens->count; i++) {
		bool is_after = streq(tokens->items[i + 2], "]"),
		     is_before = streq(tokens->items[tokens->count - 1], "!");
		if (streq(tokens->items[i], "[") && (is_after || is_before))
			written |= register_bit(general_number(tokens->items[i + 1]));
	}
	return written;
}

static bool has_right_operands(const struct listed *theirs, const struct operands *operands)
{
	const struct tokens *tokens = &theirs->tokens;
	if (written_by(tokens) & ~operands->overwrites)
		return false;
	for (size_t i = 0; i < operands->count; i++) {
		const struct operand *operand = &operands->items[i];
		if (operand->kind != OPERAND_MEMORY)
			continue;
		char displacement[20];
		snprintf(displacement, sizeof(displacement), "%" PRIx64, (uint64_t)operand->memory.displacement);
		const char *base = operand->memory.base.name, *index = operand->memory.index.name;
		if ((base && !has_token(tokens, base)) || (index && !has_token(tokens, index)) ||
		    (operand->memory.displacement != 0 && !has_token(tokens, displacement) &&
		     !operand->memory.is_pc_relative))
			return false;
	}
	return true;
}

static void compare(const struct listed *theirs, bool compares_text, struct tally *tally)
{
	const struct isa *isa = isa_for(EM_AARCH64);
	struct cursor bytes = cursor_of(&theirs->word, sizeof(theirs->word));
	struct decoded decoded = { 0 };
	struct operands operands;
	char text[160] = "";
	const char *fault = NULL;
	isa->format(bytes, theirs->address, SYNTAX_ATT, text, sizeof(text));
	struct tokens ours = tokens_of(text);
	if (isa->decode(bytes, theirs->address, &decoded) < 0 || !has_right_flow(theirs, &decoded))
		fault = "flow";
	else if (isa->operands(bytes, theirs->address, &operands) < 0 || !has_right_operands(theirs, &operands))
		fault = "operands";
	else if (compares_text && !are_same(&ours, &theirs->tokens))
		fault = "text";
	tally->distinct++;
	tally->targets += decoded.target != 0;
	if (fault && tally->wrong++ < 100)
		print_message("%08" PRIx32 " %s\tobjdump: %s\tours: %s\n", theirs->word, fault, theirs->text, text);
}

/* Other versions spell a few instructions differently. */
static void require_tools(void)
{
	/* NOLINTNEXTLINE(cert-env33-c) */
	if (getenv("CI") || system("aarch64-linux-gnu-objdump --version | grep -q ' 2[.]40$' && test -e " LIBRARIES
				   "/libc.so.6 && /sbin/ldconfig -p | grep -q libLLVM.so.19") == 0)
		return;
	print_message("needs objdump 2.40 and a libc for aarch64, and LLVM 19\n");
	skip();
}

static struct tally compare_listing(const char *arguments, bool compares_text)
{
	_cleanup_free_ char *command = xasprintf("aarch64-linux-gnu-objdump %s", arguments), *line = NULL;
	FILE *listing = popen(command, "r"); /* NOLINT(cert-env33-c) */
	assert_non_null(listing);
	struct tally tally = { 0 };
	struct map seen = { 0 };
	struct listed theirs;
	for (size_t size = 0; getline(&line, &size, listing) > 0;) {
		if (!parse_line(line, &theirs))
			continue;
		tally.instructions++;
		if (!map_get(&seen, theirs.word, 0))
			compare(&theirs, compares_text, &tally);
		map_put(&seen, theirs.word, 0, 1);
	}
	map_clear(&seen);
	assert_int_equal(pclose(listing), 0);
	print_message("%zu instructions, %zu distinct, %zu with a target: %zu differ\n", tally.instructions,
		      tally.distinct, tally.targets, tally.wrong);
	assert_int_equal(tally.wrong, 0);
	return tally;
}

TEST(aarch64_libc_and_libm_are_as_objdump_has_them)
{
	require_tools();
	struct tally tally = compare_listing("-d " LIBRARIES "/lib[cm].so.6", true);
	assert_true(tally.distinct > 50000 && tally.targets > 10000);
}

TEST(aarch64_neon_sve_and_lse_are_as_objdump_has_them)
{
	require_tools();
	_cleanup_free_ char *object = xasprintf("%s/extensions.o", test_directory());
	_cleanup_free_ char *arguments = xasprintf("-d \"$(aarch64-linux-gnu-as -o %s '" SOURCE_DIRECTORY
						   "/tests/workloads/extensions_aarch64.s' && echo %s)\"",
						   object, object);
	assert_true(compare_listing(arguments, true).distinct > 90);
}

TEST(aarch64_random_words_have_the_flow_and_operands_that_objdump_shows)
{
	require_tools();
	_cleanup_free_ char *path = xasprintf("%s/words", test_directory());
	FILE *file = fopen(path, "we");
	for (int i = 0; i < 200000; i++)
		fwrite(&(uint32_t){ (uint32_t)test_random(UINT32_MAX) }, sizeof(uint32_t), 1, file);
	assert_int_equal(fclose(file), 0);
	_cleanup_free_ char *arguments = xasprintf("-D -b binary -m aarch64 --adjust-vma=0x200000000 %s", path);
	assert_true(compare_listing(arguments, false).distinct > 50000);
}
