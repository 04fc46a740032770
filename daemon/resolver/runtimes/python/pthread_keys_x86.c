/* Follows struct pthread, in nptl/descr.h of glibc and src/internal/pthread_impl.h of musl 1.2. */

#include "daemon/resolver/runtimes/python/pthread_keys.h"

/* glibc has the first 32 keys in specific_1stblock, each as a sequence number and a value. */
#define GLIBC_FIRST_VALUE 0x318
#define GLIBC_SLOT_BYTES 16
/* musl's `tsd` points to an array of values. */
#define MUSL_TSD 0x80

static bool has_text(struct cursor bytes, const char *text)
{
	return bytes.left > 0 && memmem(bytes.at, bytes.left, text, strlen(text));
}

/* The file's imports tell, since the library may not be mapped yet. */
bool pthread_keys_add_to_plan(const struct elf_file *file, struct capture_plan *plan)
{
	struct cursor names = elf_file_section_bytes(file, ".dynstr");
	if (has_text(names, "GLIBC_2.")) {
		plan->slots_pointer = CAPTURE_ABSENT;
		plan->first_slot = GLIBC_FIRST_VALUE;
		plan->slot_bytes = GLIBC_SLOT_BYTES;
		return true;
	}
	plan->slots_pointer = MUSL_TSD;
	plan->first_slot = 0;
	plan->slot_bytes = sizeof(uint64_t);
	return has_text(names, "libc.musl-") || has_text(elf_file_section_bytes(file, ".interp"), "ld-musl-");
}
