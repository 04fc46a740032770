/* Writes instructions with LLVM's disassembler, through the C interface of llvm-c/Disassembler.h. The library takes
 * tens of milliseconds to load, so it is loaded when the first aarch64 instruction is written. */

#include <dlfcn.h>

#include "isa/aarch64/aarch64.h"

/* Earlier ones have no feature "+all", and so refuse most extensions. */
#define OLDEST_LLVM 15
#define NEWEST_LLVM 40
#define PRINT_HEXADECIMAL 2 /* LLVMDisassembler_Option_PrintImmHex */
#define MNEMONIC_COLUMNS 6

struct disassembler {
	void *context;
	size_t (*write)(void *context, uint8_t *bytes, uint64_t size, uint64_t address, char *text, size_t room);
};

static void *load_newest_llvm(void)
{
	/* As LLVM names it since 18; and as Debian and Fedora did before. */
	static const char *const names[][2] = { { "libLLVM.so.", ".1" },
						{ "libLLVM-", ".so.1" },
						{ "libLLVM-", ".so" } };
	for (int version = NEWEST_LLVM; version >= OLDEST_LLVM; version--) {
		for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
			_cleanup_free_ char *name = xasprintf("%s%d%s", names[i][0], version, names[i][1]);
			void *library = dlopen(name, RTLD_LAZY);
			if (library)
				return library;
		}
	}
	return NULL;
}

static struct disassembler make_disassembler(void)
{
	static const char *const initializers[] = { "LLVMInitializeAArch64TargetInfo", "LLVMInitializeAArch64TargetMC",
						    "LLVMInitializeAArch64Disassembler" };
	void *library = load_newest_llvm();
	if (!library)
		return (struct disassembler){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(initializers); i++) {
		void (*initialize)(void) = dlsym(library, initializers[i]);
		if (!initialize)
			return (struct disassembler){ 0 };
		initialize();
	}
	void *(*create)(const char *triple, const char *cpu, const char *features, void *info, int tag,
			void *operand_info, void *symbol_lookup) = dlsym(library, "LLVMCreateDisasmCPUFeatures");
	int (*set_options)(void *context, uint64_t options) = dlsym(library, "LLVMSetDisasmOptions");
	struct disassembler made = { create("aarch64-linux-gnu", "", "+all", NULL, 0, NULL, NULL),
				     dlsym(library, "LLVMDisasmInstruction") };
	if (made.context)
		set_options(made.context, PRINT_HEXADECIMAL);
	return made;
}

/* NULL without LLVM. */
static const struct disassembler *find_disassembler(void)
{
	static struct disassembler disassembler;
	static bool has_tried;
	if (!has_tried)
		disassembler = make_disassembler();
	has_tried = true;
	return disassembler.context ? &disassembler : NULL;
}

const char *aarch64_why_no_text(void)
{
	if (find_disassembler())
		return NULL;
	return "Instructions are shown as words, since their text comes from LLVM 15 or later, which is not installed "
	       "here. Install libllvm19 on Debian and Ubuntu, or llvm-libs on Fedora and RHEL, and report again.";
}

int aarch64_format(struct cursor bytes, uint64_t address, enum syntax syntax, char *text, size_t size)
{
	const struct disassembler *disassembler = find_disassembler();
	char line[160];
	uint32_t word;
	if (cursor_read(&bytes, &word) < 0)
		return -EBADMSG;
	if (!disassembler || disassembler->write(disassembler->context, (uint8_t *)&word, WORD_BYTES, address, line,
						 sizeof(line)) == 0) {
		snprintf(text, size, ".inst  0x%08" PRIx32, word);
		return 0;
	}

	/* LLVM writes "\tMNEMONIC\tOPERANDS", and for an address its distance, as the last operand. */
	char *operands = line + strspn(line, "\t"), *mnemonic = strsep(&operands, "\t");
	char *distance = operands ? strrchr(operands, '#') : NULL;
	uint64_t relative;
	if (distance && aarch64_relative_address(word, address, &relative))
		snprintf(distance, sizeof(line) - (size_t)(distance - line), "0x%" PRIx64, relative);
	if (operands)
		snprintf(text, size, "%-*s %s", MNEMONIC_COLUMNS, mnemonic, operands);
	else
		snprintf(text, size, "%s", mnemonic);
	return 0;
}

void aarch64_format_slot(const char *base, int64_t displacement, char *text, size_t size)
{
	if (displacement == 0)
		snprintf(text, size, "[%s]", base);
	else
		snprintf(text, size, "[%s, #%s0x%llx]", base, displacement < 0 ? "-" : "", llabs(displacement));
}
