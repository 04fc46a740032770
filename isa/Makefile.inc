libisa_a_SOURCES = \
	isa/aarch64/aarch64.c \
	isa/aarch64/aarch64.h \
	isa/aarch64/instructions.c \
	isa/aarch64/machines.h \
	isa/aarch64/memory_access.c \
	isa/aarch64/memory_access.h \
	isa/aarch64/operands.c \
	isa/aarch64/registers.h \
	isa/aarch64/text.c \
	isa/aarch64/traits.c \
	isa/frame_rule.h \
	isa/frame_tracker.c \
	isa/frame_tracker.h \
	isa/isa.c \
	isa/isa.h \
	isa/operands.h \
	isa/operations.h \
	isa/registers.h \
	isa/traits.h \
	isa/x86/att_prefixes.c \
	isa/x86/att_prefixes.h \
	isa/x86/att_syntax.c \
	isa/x86/att_syntax.h \
	isa/x86/call_targets.c \
	isa/x86/common_instructions.c \
	isa/x86/instruction.h \
	isa/x86/instructions.c \
	isa/x86/intel_syntax.c \
	isa/x86/intel_syntax.h \
	isa/x86/line.h \
	isa/x86/machines.h \
	isa/x86/mnemonic.c \
	isa/x86/mnemonic.h \
	isa/x86/operands.c \
	isa/x86/operations.c \
	isa/x86/plt_stubs.c \
	isa/x86/registers.h \
	isa/x86/traits.c \
	isa/x86/traits.h \
	isa/x86/x86.c \
	isa/x86/x86.h
if AARCH64
libisa_a_SOURCES += \
	isa/aarch64/frame_inference.c \
	isa/aarch64/frame_tracker.c
else
libisa_a_SOURCES += \
	isa/x86/frame_inference.c \
	isa/x86/frame_tracker.c \
	isa/x86/frames.c
endif
