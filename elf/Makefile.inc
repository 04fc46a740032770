libelffile_a_SOURCES = \
	elf/cfi.c \
	elf/cfi.h \
	elf/debug_file.c \
	elf/debug_file.h \
	elf/debug_info.c \
	elf/debug_info.h \
	elf/decompress.c \
	elf/decompress.h \
	elf/demangle.c \
	elf/demangle.h \
	elf/dwarf_expression.c \
	elf/dwarf_expression.h \
	elf/dwarf_lines.c \
	elf/dwarf_lines.h \
	elf/eh_frame.c \
	elf/eh_frame.h \
	elf/elf_file.c \
	elf/elf_file.h \
	elf/line_sink.h \
	elf/plt.c \
	elf/plt.h \
	elf/symbols.c \
	elf/symbols.h
