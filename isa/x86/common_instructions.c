/* Decodes the most common x86-64 instructions from one small table. Zydis's tables fill megabytes, and the resolver
 * starts each batch of samples with cold caches, so there an instruction that Zydis decodes costs several cache misses.
 * Anything that is unusual or invalid is left to Zydis, with which a test compares this. Follows the opcode maps in
 * volume 2, appendix A, of Intel's manual. */

#include "isa/x86/x86.h"

enum {
	MODRM = 1 << 0,
	MEMORY = 1 << 1, /* the ModRM byte must not name a register */
	IMM8 = 1 << 2,
	IMM32 = 1 << 3,    /* 16 bits after an operand-size prefix */
	IMM64 = 1 << 4,    /* with REX.W */
	RELATIVE = 1 << 5, /* the immediate is the distance to a target */
	/* Which general register it may write. */
	SETS_REG = 1 << 6,
	SETS_RM = 1 << 7,
	SETS_LOW_BITS = 1 << 8, /* the one in the opcode's low three bits */
	SETS_SP = 1 << 9,
};

enum {
	REX_B = 1,
	REX_R = 4,
	REX_W = 8
};

#define ANY 0xff
#define SP_NUMBER 4 /* in an instruction */

struct form {
	uint8_t extensions; /* a bit for each value that ModRM.reg may have; 0 if the opcode is left to Zydis */
	uint8_t flow;
	uint16_t flags;
};

/* The six opcodes that each of the eight basic operations has. */
/* clang-format off */
#define ARITHMETIC(first, sets_rm, sets_reg) \
	[(first) ... (first) + 1] = { ANY, FLOW_NEXT, MODRM | (sets_rm) }, \
	[(first) + 2 ... (first) + 3] = { ANY, FLOW_NEXT, MODRM | (sets_reg) }, \
	[(first) + 4] = { ANY, FLOW_NEXT, IMM8 }, \
	[(first) + 5] = { ANY, FLOW_NEXT, IMM32 }
/* clang-format on */

static const struct form one_byte_forms[256] = {
	ARITHMETIC(0x00, SETS_RM, SETS_REG),                                 /* add */
	ARITHMETIC(0x08, SETS_RM, SETS_REG),                                 /* or */
	ARITHMETIC(0x10, SETS_RM, SETS_REG),                                 /* adc */
	ARITHMETIC(0x18, SETS_RM, SETS_REG),                                 /* sbb */
	ARITHMETIC(0x20, SETS_RM, SETS_REG),                                 /* and */
	ARITHMETIC(0x28, SETS_RM, SETS_REG),                                 /* sub */
	ARITHMETIC(0x30, SETS_RM, SETS_REG),                                 /* xor */
	ARITHMETIC(0x38, 0, 0),                                              /* cmp */
	[0x50 ... 0x5f] = { ANY, FLOW_NEXT, SETS_SP },                       /* push, pop */
	[0x63] = { ANY, FLOW_NEXT, MODRM | SETS_REG },                       /* movsxd */
	[0x69] = { ANY, FLOW_NEXT, MODRM | IMM32 | SETS_REG },               /* imul */
	[0x6b] = { ANY, FLOW_NEXT, MODRM | IMM8 | SETS_REG },                /* imul */
	[0x70 ... 0x7f] = { ANY, FLOW_BRANCH, IMM8 | RELATIVE },             /* jcc */
	[0x80] = { ANY, FLOW_NEXT, MODRM | IMM8 | SETS_RM },                 /* add to cmp */
	[0x81] = { ANY, FLOW_NEXT, MODRM | IMM32 | SETS_RM },                /* add to cmp */
	[0x83] = { ANY, FLOW_NEXT, MODRM | IMM8 | SETS_RM },                 /* add to cmp */
	[0x84 ... 0x85] = { ANY, FLOW_NEXT, MODRM },                         /* test */
	[0x86 ... 0x87] = { ANY, FLOW_NEXT, MODRM | SETS_RM | SETS_REG },    /* xchg */
	[0x88 ... 0x89] = { ANY, FLOW_NEXT, MODRM | SETS_RM },               /* mov */
	[0x8a ... 0x8b] = { ANY, FLOW_NEXT, MODRM | SETS_REG },              /* mov */
	[0x8d] = { ANY, FLOW_NEXT, MODRM | MEMORY | SETS_REG },              /* lea */
	[0x90] = { ANY, FLOW_PADDING, 0 },                                   /* nop */
	[0x98 ... 0x99] = { ANY, FLOW_NEXT, 0 },                             /* cdqe, cqo */
	[0xa8] = { ANY, FLOW_NEXT, IMM8 },                                   /* test */
	[0xa9] = { ANY, FLOW_NEXT, IMM32 },                                  /* test */
	[0xb8 ... 0xbf] = { ANY, FLOW_NEXT, IMM32 | IMM64 | SETS_LOW_BITS }, /* mov */
	[0xc0 ... 0xc1] = { ANY, FLOW_NEXT, MODRM | IMM8 | SETS_RM },        /* shifts */
	[0xc3] = { ANY, FLOW_RETURN, SETS_SP },                              /* ret */
	[0xc6] = { 1, FLOW_NEXT, MODRM | IMM8 | SETS_RM },                   /* mov */
	[0xc7] = { 1, FLOW_NEXT, MODRM | IMM32 | SETS_RM },                  /* mov */
	[0xc9] = { ANY, FLOW_NEXT, SETS_SP },                                /* leave */
	[0xcc] = { ANY, FLOW_TRAP, SETS_SP },                                /* int3 */
	[0xd0 ... 0xd3] = { ANY, FLOW_NEXT, MODRM | SETS_RM },               /* shifts */
	[0xe8] = { ANY, FLOW_CALL, IMM32 | RELATIVE | SETS_SP },             /* call */
	[0xe9] = { ANY, FLOW_JUMP, IMM32 | RELATIVE },                       /* jmp */
	[0xeb] = { ANY, FLOW_JUMP, IMM8 | RELATIVE },                        /* jmp */
	[0xf4] = { ANY, FLOW_TRAP, 0 },                                      /* hlt */
	[0xf6 ... 0xf7] = { 0xfd, FLOW_NEXT, MODRM | SETS_RM },              /* test, not, neg, mul, div */
	[0xff] = { 0x17, FLOW_NEXT, MODRM | SETS_RM },                       /* inc, dec, call, jmp */
};

/* After the byte 0x0f. */
static const struct form two_byte_forms[256] = {
	[0x0d] = { 1 << 1, FLOW_NEXT, MODRM | MEMORY },           /* prefetchw */
	[0x10 ... 0x11] = { ANY, FLOW_NEXT, MODRM },              /* movups */
	[0x18] = { 0xf, FLOW_NEXT, MODRM | MEMORY },              /* prefetch */
	[0x1f] = { 1, FLOW_PADDING, MODRM },                      /* nop */
	[0x28 ... 0x29] = { ANY, FLOW_NEXT, MODRM },              /* movaps */
	[0x40 ... 0x4f] = { ANY, FLOW_NEXT, MODRM | SETS_REG },   /* cmovcc */
	[0x6e ... 0x6f] = { ANY, FLOW_NEXT, MODRM },              /* movd, movdqa */
	[0x7e] = { ANY, FLOW_NEXT, MODRM | SETS_RM },             /* movd */
	[0x80 ... 0x8f] = { ANY, FLOW_BRANCH, IMM32 | RELATIVE }, /* jcc */
	[0x90 ... 0x9f] = { ANY, FLOW_NEXT, MODRM | SETS_RM },    /* setcc */
	[0xaf] = { ANY, FLOW_NEXT, MODRM | SETS_REG },            /* imul */
	[0xb6 ... 0xb7] = { ANY, FLOW_NEXT, MODRM | SETS_REG },   /* movzx */
	[0xbe ... 0xbf] = { ANY, FLOW_NEXT, MODRM | SETS_REG },   /* movsx */
	[0xef] = { ANY, FLOW_NEXT, MODRM },                       /* pxor */
};

/* The prefix that a VEX prefix implies, as a bit. */
enum {
	IMPLIED_NONE = 1,
	IMPLIED_66 = 2,
	IMPLIED_F3 = 4,
	IMPLIED_ANY = 0xf
};

/* After a VEX prefix for the map of 0x0f. */
static const struct vex_form {
	uint8_t prefixes;
	bool has_third_operand, is_only_128_bits;
	uint16_t flags;
} vex_forms[256] = {
	[0x10 ... 0x11] = { IMPLIED_ANY, false, false, MODRM },     /* vmovups to vmovsd */
	[0x57] = { IMPLIED_NONE | IMPLIED_66, true, false, MODRM }, /* vxorps */
	[0x58 ... 0x59] = { IMPLIED_ANY, true, false, MODRM },      /* vaddps, vmulps and their kin */
	[0x6e] = { IMPLIED_66, false, true, MODRM },                /* vmovd */
	[0x6f] = { IMPLIED_66 | IMPLIED_F3, false, false, MODRM },  /* vmovdqa, vmovdqu */
	[0x77] = { IMPLIED_NONE, false, false, 0 },                 /* vzeroupper */
	[0x7e] = { IMPLIED_66, false, true, MODRM | SETS_RM },      /* vmovd */
	[0x7f] = { IMPLIED_66 | IMPLIED_F3, false, false, MODRM },  /* vmovdqa, vmovdqu */
	[0xef] = { IMPLIED_66, true, false, MODRM },                /* vpxor */
};

struct opcode {
	struct form form;
	uint8_t byte, rex;
	bool is_one_byte, has_size_prefix;
};

/* `first` is the first byte of a VEX prefix. */
static int read_vex_opcode(struct cursor *code, uint8_t first, struct opcode *ret)
{
	enum {
		MAP_0F = 1,
		NOT_B = 0x20,
		NO_THIRD_OPERAND = 0x78,
		IS_256_BITS = 4
	};
	uint8_t map = MAP_0F | NOT_B, last;
	if (first == 0xc4 && cursor_read(code, &map) < 0)
		return -EBADMSG;
	if ((map & 0x1f) != MAP_0F || cursor_read(code, &last) < 0 || cursor_read(code, &ret->byte) < 0)
		return -EBADMSG;
	const struct vex_form *form = &vex_forms[ret->byte];
	if (!(form->prefixes >> (last & 3) & 1) || (form->is_only_128_bits && last & IS_256_BITS))
		return -EBADMSG;
	if (!form->has_third_operand && (last & NO_THIRD_OPERAND) != NO_THIRD_OPERAND)
		return -EBADMSG;
	ret->form = (struct form){ ANY, FLOW_NEXT, form->flags };
	ret->rex = map & NOT_B ? 0 : REX_B;
	return 0;
}

static int read_opcode(struct cursor *code, struct opcode *ret)
{
	uint8_t byte;
	if (cursor_read(code, &byte) < 0)
		return -EBADMSG;
	if (byte == 0xc4 || byte == 0xc5)
		return read_vex_opcode(code, byte, ret);
	/* The only locked instruction here is the JVM's fence, "lock addl $0,OFFSET(%rsp)". */
	if (byte == 0xf0 && cursor_accept(code, "\x83")) {
		ret->form = (struct form){ 1, FLOW_NEXT, MODRM | MEMORY | IMM8 };
		return 0;
	}
	while (byte == 0x66) {
		ret->has_size_prefix = true;
		if (cursor_read(code, &byte) < 0)
			return -EBADMSG;
	}
	if ((byte & 0xf0) == 0x40) {
		ret->rex = byte;
		if (cursor_read(code, &byte) < 0)
			return -EBADMSG;
	}
	ret->is_one_byte = byte != 0x0f;
	if (!ret->is_one_byte && cursor_read(code, &byte) < 0)
		return -EBADMSG;
	ret->byte = byte;
	ret->form = ret->is_one_byte ? one_byte_forms[byte] : two_byte_forms[byte];
	/* With REX.B, the nop is an exchange. */
	return ret->is_one_byte && byte == 0x90 && ret->rex ? -EBADMSG : 0;
}

/* In two groups of opcodes, the form depends on ModRM.reg. */
static void apply_extension(struct opcode *opcode, unsigned extension)
{
	if (!opcode->is_one_byte)
		return;
	if ((opcode->byte == 0xf6 || opcode->byte == 0xf7) && extension == 0)
		opcode->form.flags |= opcode->byte == 0xf6 ? IMM8 : IMM32;
	else if (opcode->byte == 0xff && extension == 2)
		opcode->form = (struct form){ ANY, FLOW_CALL, MODRM | SETS_SP };
	else if (opcode->byte == 0xff && extension == 4)
		opcode->form = (struct form){ ANY, FLOW_JUMP, MODRM };
}

/* Consumes the SIB byte and the displacement that a ModRM byte calls for. */
static int skip_address(struct cursor *code, uint8_t modrm)
{
	unsigned mod = modrm >> 6;
	uint8_t base = modrm;
	if (mod == 3)
		return 0;
	if ((modrm & 7) == 4 && cursor_read(code, &base) < 0)
		return -EBADMSG;
	if (mod == 0)
		return cursor_skip(code, (base & 7) == 5 ? 4 : 0);
	return cursor_skip(code, mod == 1 ? 1 : 4);
}

static size_t immediate_bytes(const struct opcode *opcode)
{
	if (!(opcode->form.flags & IMM32))
		return opcode->form.flags & IMM8 ? 1 : 0;
	if (opcode->rex & REX_W)
		return opcode->form.flags & IMM64 ? 8 : 4;
	return opcode->has_size_prefix ? 2 : 4;
}

/* The value of a distance of 1 or 4 bytes. */
static uint64_t distance_of(struct cursor bytes, size_t size)
{
	int8_t small = 0;
	int32_t large = 0;
	if (size == 1)
		cursor_read(&bytes, &small);
	else
		cursor_read(&bytes, &large);
	return (uint64_t)((int64_t)small + large);
}

static bool may_set_sp(const struct opcode *opcode, uint8_t modrm)
{
	unsigned flags = opcode->form.flags;
	if (flags & SETS_REG && (modrm >> 3 & 7) == SP_NUMBER && !(opcode->rex & REX_R))
		return true;
	if (flags & SETS_RM && (modrm & 0xc7) == (0xc0 | SP_NUMBER) && !(opcode->rex & REX_B))
		return true;
	if (flags & SETS_LOW_BITS && (opcode->byte & 7) == SP_NUMBER && !(opcode->rex & REX_B))
		return true;
	return flags & SETS_SP;
}

int x86_64_decode_common(struct cursor bytes, uint64_t address, struct decoded *ret, bool *ret_may_set_sp)
{
	struct cursor code = cursor_of(bytes.at, MIN(bytes.left, MAX_INSTRUCTION_BYTES)), immediate;
	struct opcode opcode = { 0 };
	uint8_t modrm = 0;
	if (read_opcode(&code, &opcode) < 0 || (opcode.form.flags & MODRM && cursor_read(&code, &modrm) < 0))
		return -EOPNOTSUPP;
	if (!(opcode.form.extensions >> (modrm >> 3 & 7) & 1) || (opcode.form.flags & MEMORY && modrm >= 0xc0))
		return -EOPNOTSUPP;
	if (opcode.form.flags & RELATIVE && opcode.has_size_prefix)
		return -EOPNOTSUPP;
	apply_extension(&opcode, modrm >> 3 & 7);
	struct cursor displacement = code;
	if (skip_address(&code, modrm) < 0 || cursor_take(&code, immediate_bytes(&opcode), &immediate) < 0)
		return -EOPNOTSUPP;

	uint8_t length = (uint8_t)(code.at - bytes.at);
	*ret = (struct decoded){ .length = length, .flow = opcode.form.flow, .is_pc_relative = (modrm & 0xc7) == 5 };
	if (opcode.form.flags & RELATIVE)
		ret->target = address + length + distance_of(immediate, immediate.left);
	else if (immediate.left == sizeof(ret->reference))
		cursor_read(&immediate, &ret->reference);
	else if (ret->is_pc_relative)
		ret->reference = address + length + distance_of(displacement, sizeof(int32_t));
	*ret_may_set_sp = may_set_sp(&opcode, modrm);
	return 0;
}
