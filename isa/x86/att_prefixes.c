#include "isa/x86/att_prefixes.h"

enum {
	PREFIX_ES = 0x26,
	PREFIX_CS = 0x2e,
	PREFIX_SS = 0x36,
	PREFIX_DS = 0x3e,
	PREFIX_FS = 0x64,
	PREFIX_GS = 0x65,
	PREFIX_OPERAND_SIZE = 0x66,
	PREFIX_ADDRESS_SIZE = 0x67,
	PREFIX_LOCK = 0xf0,
	PREFIX_REPNZ = 0xf2,
	PREFIX_REPZ = 0xf3,
};

/* The bits of a REX prefix. REX_PRESENT stands for the prefix as such, which turns %ah to %bh into %spl to %dil. */
enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8,
	REX_PRESENT = 0x40,
};

static const char *segment_name(uint8_t prefix)
{
	static const char *const names[] = { [PREFIX_ES] = "es", [PREFIX_CS] = "cs", [PREFIX_SS] = "ss",
					     [PREFIX_DS] = "ds", [PREFIX_FS] = "fs", [PREFIX_GS] = "gs" };
	return prefix < ARRAY_SIZE(names) ? names[prefix] : NULL;
}

const char *att_prefixes_segment(const struct x86_instruction *instruction)
{
	const ZydisDecodedInstructionRaw *raw = &instruction->info.raw;
	if (instruction->info.attributes & ZYDIS_ATTRIB_HAS_NOTRACK)
		return NULL;
	/* 64-bit code ignores all segments but fs and gs. */
	for (unsigned i = raw->prefix_count; i-- > 0;) {
		uint8_t prefix = raw->prefixes[i].value;
		if (segment_name(prefix) && (prefix >= PREFIX_FS || !x86_is_64_bit(instruction)))
			return segment_name(prefix);
	}
	return NULL;
}

const char *att_prefixes_branch_hint(const struct x86_instruction *instruction)
{
	const ZydisDecodedInstructionRaw *raw = &instruction->info.raw;
	bool is_unlikely = false, is_likely = false;
	for (unsigned i = 0; i < raw->prefix_count; i++) {
		is_unlikely |= raw->prefixes[i].value == PREFIX_CS;
		is_likely |= raw->prefixes[i].value == PREFIX_DS;
	}
	if (instruction->info.meta.category != ZYDIS_CATEGORY_COND_BR || is_likely == is_unlikely)
		return "";
	return is_likely ? ",pt" : ",pn";
}

/* Whether it is movs, cmps, lods, outs or xlat, whose source is always written with its segment. */
static bool has_string_source(const struct x86_instruction *instruction)
{
	return x86_has_opcode(instruction, 0xa4, 0xa7) || x86_has_opcode(instruction, 0xac, 0xad) ||
	       x86_has_opcode(instruction, 0x6e, 0x6f) || instruction->info.mnemonic == ZYDIS_MNEMONIC_XLAT;
}

static const char *segment_word(const struct x86_instruction *instruction, uint8_t prefix)
{
	if (instruction->info.attributes & ZYDIS_ATTRIB_HAS_NOTRACK)
		return "notrack";
	if (att_prefixes_branch_hint(instruction)[0])
		return NULL;
	if (has_string_source(instruction) || (x86_memory_operand(instruction) && att_prefixes_segment(instruction)))
		return NULL;
	return segment_name(prefix);
}

static const char *repeat_word(const struct x86_instruction *instruction, uint8_t prefix)
{
	ZydisInstructionAttributes attributes = instruction->info.attributes;
	if (prefix == PREFIX_REPNZ && attributes & ZYDIS_ATTRIB_HAS_BND)
		return "bnd";
	if (prefix == PREFIX_REPNZ && attributes & ZYDIS_ATTRIB_HAS_XACQUIRE)
		return "xacquire";
	if (prefix == PREFIX_REPNZ)
		return "repnz";
	if (attributes & ZYDIS_ATTRIB_HAS_XRELEASE)
		return "xrelease";
	return attributes & ZYDIS_ATTRIB_HAS_REP ? "rep" : "repz";
}

static ZydisRegisterClass register_class(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return ZYDIS_REGCLASS_INVALID;
	return ZydisRegisterGetClass(operand->reg.value);
}

static bool has_register(const struct x86_instruction *instruction, ZydisRegisterClass class)
{
	for (unsigned i = 0; i < instruction->info.operand_count_visible; i++)
		if (register_class(&instruction->operands[i]) == class)
			return true;
	return false;
}

/* Whether the operand-size prefix and REX.W choose between forms of this instruction. */
static bool has_operand_size(const struct x86_instruction *instruction)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	if (info->operand_width == 8 || info->meta.branch_type == ZYDIS_BRANCH_TYPE_SHORT || x86_is_x87(instruction))
		return false;
	switch (info->meta.category) {
	case ZYDIS_CATEGORY_FLAGOP:
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_SETCC:
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_PREFETCH:
		return false;
	default:
		break;
	}
	switch (info->mnemonic) {
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_FWAIT:
	case ZYDIS_MNEMONIC_XLAT:
		return false;
	case ZYDIS_MNEMONIC_NOP:
		return info->operand_count_visible > 0;
	case ZYDIS_MNEMONIC_MOV:
		return !has_register(instruction, ZYDIS_REGCLASS_SEGMENT) || !x86_memory_operand(instruction);
	case ZYDIS_MNEMONIC_CVTSI2SS:
	case ZYDIS_MNEMONIC_CVTSI2SD:
	case ZYDIS_MNEMONIC_PMOVMSKB:
	case ZYDIS_MNEMONIC_PEXTRQ:
	case ZYDIS_MNEMONIC_PINSRQ:
	case ZYDIS_MNEMONIC_PCMPESTRI:
	case ZYDIS_MNEMONIC_PCMPESTRM:
		return true;
	case ZYDIS_MNEMONIC_MOVQ:
		return info->opcode == 0x6e || info->opcode == 0x7e;
	default:
		break;
	}
	if (has_register(instruction, ZYDIS_REGCLASS_XMM) || has_register(instruction, ZYDIS_REGCLASS_MMX))
		return has_register(instruction, ZYDIS_REGCLASS_GPR64);
	return true;
}

/* Whether REX.W changes nothing because the operands have 64 bits without it, or cannot have as many. */
static bool has_fixed_width(const struct x86_instruction *instruction)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	switch (info->meta.category) {
	case ZYDIS_CATEGORY_PUSH:
	case ZYDIS_CATEGORY_POP:
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
	case ZYDIS_CATEGORY_IO:
	case ZYDIS_CATEGORY_IOSTRINGOP:
		return true;
	default:
		return info->meta.branch_type == ZYDIS_BRANCH_TYPE_NEAR || info->mnemonic == ZYDIS_MNEMONIC_ENTER ||
		       info->mnemonic == ZYDIS_MNEMONIC_LEAVE;
	}
}

static unsigned rex_bits_of_operand(const ZydisDecodedOperand *operand)
{
	ZydisRegisterClass class = register_class(operand);
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM ? REX_B : 0;
	if (class == ZYDIS_REGCLASS_INVALID || class == ZYDIS_REGCLASS_MMX || class == ZYDIS_REGCLASS_X87 ||
	    class == ZYDIS_REGCLASS_SEGMENT || operand->visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT)
		return 0;
	unsigned bits = operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_REG ? REX_R : REX_B;
	if (operand->reg.value >= ZYDIS_REGISTER_SPL && operand->reg.value <= ZYDIS_REGISTER_DIL)
		bits |= REX_PRESENT;
	return bits;
}

/* Whether all that a REX prefix says can be seen in the instruction's text. */
static bool shows_rex(const struct x86_instruction *instruction, uint8_t prefix)
{
	unsigned shown = instruction->info.attributes & ZYDIS_ATTRIB_HAS_SIB ? REX_X : 0;
	for (unsigned i = 0; i < instruction->info.operand_count_visible; i++)
		shown |= rex_bits_of_operand(&instruction->operands[i]);
	if (prefix & REX_W && has_operand_size(instruction) && !has_fixed_width(instruction))
		shown |= REX_W;
	if (prefix != REX_PRESENT)
		shown |= REX_PRESENT;
	return (prefix & ~shown) == 0;
}

static const char *rex_word(uint8_t prefix)
{
	static const char *const words[] = { "rex",    "rex.B",   "rex.X",   "rex.XB",  "rex.R",  "rex.RB",
					     "rex.RX", "rex.RXB", "rex.W",   "rex.WB",  "rex.WX", "rex.WXB",
					     "rex.WR", "rex.WRB", "rex.WRX", "rex.WRXB" };
	return words[prefix % ARRAY_SIZE(words)];
}

static bool shows_address_size(const struct x86_instruction *instruction)
{
	const ZydisDecodedOperand *memory = x86_memory_operand(instruction);
	if (memory)
		return memory->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM;
	/* The opcodes are those of loop and jrcxz, which count in a register of that size. */
	return x86_is_string_operation(instruction) || has_string_source(instruction) ||
	       x86_has_opcode(instruction, 0xe0, 0xe3);
}

/* Whether a prefix comes after all others that set the same thing, and so is the one that counts. */
static bool is_last_of_kind(const ZydisDecodedInstructionRaw *raw, unsigned index)
{
	uint8_t prefix = raw->prefixes[index].value;
	for (unsigned i = index + 1; i < raw->prefix_count; i++)
		if (raw->prefixes[i].value == prefix || (segment_name(prefix) && segment_name(raw->prefixes[i].value)))
			return false;
	return true;
}

/* The word for one of an instruction's prefixes, or NULL if it shows elsewhere. */
static const char *prefix_word(const struct x86_instruction *instruction, unsigned index)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	uint8_t prefix = info->raw.prefixes[index].value;
	bool is_last = is_last_of_kind(&info->raw, index);
	/* A mandatory prefix is part of the opcode. Zydis counts a string instruction's rep as one. */
	if (info->raw.prefixes[index].type == ZYDIS_PREFIX_TYPE_MANDATORY && !x86_is_string_operation(instruction))
		return NULL;
	if (segment_name(prefix))
		return is_last ? segment_word(instruction, prefix) : segment_name(prefix);
	switch (prefix) {
	case PREFIX_LOCK:
		return "lock";
	case PREFIX_REPNZ:
		return is_last ? repeat_word(instruction, prefix) : "repnz";
	case PREFIX_REPZ:
		return is_last ? repeat_word(instruction, prefix) : "repz";
	case PREFIX_OPERAND_SIZE:
		return is_last && x86_operand_width(instruction) == 16 && has_operand_size(instruction) ? NULL
													: "data16";
	case PREFIX_ADDRESS_SIZE:
		if (is_last && shows_address_size(instruction))
			return NULL;
		return x86_is_64_bit(instruction) ? "addr32" : "addr16";
	default:
		return index + 1 == info->raw.prefix_count && shows_rex(instruction, prefix) ? NULL : rex_word(prefix);
	}
}

/* Whether an instruction with AVX-512's encoding, EVEX, could have been encoded with AVX's, VEX. */
static bool has_vex_form(const struct x86_instruction *instruction)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	if (info->raw.evex.aaa || info->raw.evex.b || info->avx.vector_length > 256)
		return false;
	ZydisEncoderRequest request;
	if (!ZYAN_SUCCESS(ZydisEncoderDecodedInstructionToEncoderRequest(info, instruction->operands,
									 info->operand_count_visible, &request)))
		return false;
	request.allowed_encodings = ZYDIS_ENCODABLE_ENCODING_VEX;
	request.evex.broadcast = ZYDIS_BROADCAST_MODE_INVALID;
	request.operand_count = 0;
	for (unsigned i = 0; i < info->operand_count_visible; i++)
		if (instruction->operands[i].encoding != ZYDIS_OPERAND_ENCODING_MASK)
			request.operands[request.operand_count++] = request.operands[i];
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	ZyanUSize length = sizeof(bytes);
	return ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request, bytes, &length));
}

/* The pseudo-prefix that makes an assembler choose this encoding, where it would choose the other; otherwise "". */
static const char *encoding_word(const struct x86_instruction *instruction)
{
	ZydisInstructionEncoding encoding = instruction->info.encoding;
	switch (instruction->info.mnemonic) {
	case ZYDIS_MNEMONIC_VPDPBUSD: /* these came with AVX-512, and got a VEX form later */
	case ZYDIS_MNEMONIC_VPDPBUSDS:
	case ZYDIS_MNEMONIC_VPDPWSSD:
	case ZYDIS_MNEMONIC_VPDPWSSDS:
		return encoding == ZYDIS_INSTRUCTION_ENCODING_VEX ? "{vex} " : "";
	case ZYDIS_MNEMONIC_VPSLLVD: /* objdump marks neither form of these */
	case ZYDIS_MNEMONIC_VPSLLVQ:
	case ZYDIS_MNEMONIC_VPSRAVD:
	case ZYDIS_MNEMONIC_VPSRLVD:
	case ZYDIS_MNEMONIC_VPSRLVQ:
		return "";
	default:
		return encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && has_vex_form(instruction) ? "{evex} " : "";
	}
}

void att_prefixes_write(const struct x86_instruction *instruction, struct line *line)
{
	for (unsigned i = 0; i < instruction->info.raw.prefix_count; i++) {
		const char *word = prefix_word(instruction, i);
		if (word) {
			line_add(line, word);
			line_add(line, " ");
		}
	}
	line_add(line, encoding_word(instruction));
}
