/* machine.h for aarch64, whose processors have no name, but a maker's and a part's number in the register MIDR_EL1. */

#include "common/os/machine.h"

#include <elf.h>
#include <fcntl.h>

#include "common/cursor.h"
#include "common/os/io.h"

const char *machine_processor(void)
{
	static char name[64];
	char text[32] = "";
	uint64_t id;
	io_read_text(AT_FDCWD, "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", text, sizeof(text));
	struct cursor input = cursor_of_text(text);
	if (cursor_hex(&input, &id) == 0)
		snprintf(name, sizeof(name), "aarch64 implementer 0x%02x part 0x%03x", (unsigned)(id >> 24 & 0xff),
			 (unsigned)(id >> 4 & 0xfff));
	return name;
}

unsigned machine_in_profiles(void)
{
	return EM_AARCH64;
}
