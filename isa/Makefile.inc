libisa_a_SOURCES = \
	isa/x86/disasm.c \
	isa/x86/disasm.h \
	isa/x86/mnemonic.c \
	isa/x86/mnemonic.h
