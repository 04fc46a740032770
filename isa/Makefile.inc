libisa_a_SOURCES = \
	isa/frame_rule.h \
	isa/isa.c \
	isa/isa.h \
	isa/registers.h \
	isa/traits.h \
	isa/x86/att_prefixes.c \
	isa/x86/att_prefixes.h \
	isa/x86/att_syntax.c \
	isa/x86/att_syntax.h \
	isa/x86/frame_inference.c \
	isa/x86/frame_tracker.c \
	isa/x86/frame_tracker.h \
	isa/x86/frames.c \
	isa/x86/instruction.h \
	isa/x86/instructions.c \
	isa/x86/intel_syntax.c \
	isa/x86/intel_syntax.h \
	isa/x86/line.h \
	isa/x86/machines.h \
	isa/x86/mnemonic.c \
	isa/x86/mnemonic.h \
	isa/x86/plt_stubs.c \
	isa/x86/registers.h \
	isa/x86/traits.c \
	isa/x86/traits.h \
	isa/x86/x86.c \
	isa/x86/x86.h
