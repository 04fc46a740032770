#include "daemon/resolver/runtimes/native/missing_lines.h"

#include <elfutils/libdwelf.h>

#define NO_LINES "no-lines"

bool missing_lines_has_source(const struct catalog *catalog, const struct image *image, const struct code *code)
{
	const char *name = catalog_text(catalog, catalog->methods.items[code->method].first);
	return !streq(image->path, VDSO_NAME) && !strstr(name, "@plt");
}

uint32_t missing_lines_explain_no_dwarf(struct catalog *catalog, const struct image *image)
{
	GElf_Word crc;
	GElf_Shdr header;
	const char *link = dwelf_elf_gnu_debuglink(image->file->elf, &crc);
	if (link && !image->debug_file)
		return catalog_caveat(
			catalog, NO_LINES,
			"have no source lines, because %s is stripped and no debug file of that build was "
			"found. Install its debug package, or put its %s beside it.",
			image->path, link);
	if (!image->debug_file && !elf_file_section(image->file, ".symtab", &header))
		return catalog_caveat(
			catalog, NO_LINES,
			"have no source lines, because %s is stripped and no debug file of that build was "
			"found. Install its debug package, or build it with -g and do not strip it.",
			image->path);
	/* "strip --strip-debug" leaves a file just like one that never had debug information. */
	return catalog_caveat(catalog, NO_LINES,
			      "have no source lines, because %s was built without -g, or its debug information was "
			      "removed. Build it with -g, and do not strip it.",
			      image->path);
}

uint32_t missing_lines_explain_fault(struct catalog *catalog, const struct image *image, struct dwarf_fault fault)
{
	const char *state = fault.kind == DWARF_SPLIT_MISSING || fault.kind == DWARF_SUPPLEMENT_MISSING
				    ? "is missing or cannot be read"
				    : "is of another build, or damaged";
	switch (fault.kind) {
	case DWARF_OK:
		break;
	case DWARF_NOT_COVERED:
		return catalog_caveat(
			catalog, NO_LINES,
			"have no source lines, because they are in parts of %s that were built without -g. "
			"Build those with -g too.",
			image->path);
	case DWARF_DAMAGED:
		return catalog_caveat(
			catalog, NO_LINES,
			"have no source lines, because the debug information of %s is damaged, or in a form "
			"that hotasm cannot read.",
			image->path);
	case DWARF_TOO_LARGE:
		return catalog_caveat(
			catalog, NO_LINES,
			"have no source lines, because the debug information of %s is too large to unpack "
			"within the limit \"resolver-memory\". Unpack it with \"objcopy "
			"--decompress-debug-sections\", or have an administrator raise the limit in "
			"hotasmd.conf.",
			image->path);
	case DWARF_SPLIT_MISSING:
	case DWARF_SPLIT_MISMATCH:
		return catalog_caveat(
			catalog, NO_LINES,
			"have no source lines, because %s has split DWARF, and a file of it, such as %s, %s. "
			"Put the .dwo files of that build beside it, or their package as %s.dwp.",
			image->path, fault.path, state, base_name(image->path));
	case DWARF_SUPPLEMENT_MISSING:
	case DWARF_SUPPLEMENT_MISMATCH:
		return catalog_caveat(
			catalog, NO_LINES,
			"are in code whose inlined functions lack names, because %s, the supplementary debug "
			"file of %s, %s. Put the one of that build there.",
			fault.path, image->path, state);
	}
	return 0;
}
