/* machine.h for x86. The name comes from CPUID, as that in /proc/cpuinfo does: before Linux 5.18, opening that file
 * can sleep for 10 ms, which every start of a private daemon would wait for. */

#include "common/os/machine.h"

#include <cpuid.h>

#include "common/cursor.h"

#define FIRST_BRAND_LEAF 0x80000002
#define BRAND_LEAVES 3

const char *machine_processor(void)
{
	/* The name is kept, since in a virtual machine each CPUID is a trip to the hypervisor. */
	static char *name;
	if (name)
		return name;
	unsigned words[BRAND_LEAVES][4] = { 0 };
	for (unsigned i = 0; i < BRAND_LEAVES; i++)
		__get_cpuid(FIRST_BRAND_LEAF + i, &words[i][0], &words[i][1], &words[i][2], &words[i][3]);
	struct cursor brand = cursor_of(words, strnlen((const char *)words, sizeof(words)));
	cursor_trim(&brand);
	name = cursor_dup(brand);
	return name;
}

unsigned machine_in_profiles(void)
{
	return 0;
}
