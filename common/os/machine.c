#include "common/os/machine.h"

#include <sys/utsname.h>

#include "common/base.h"

char *machine_describe(void)
{
	struct utsname system = { 0 };
	uname(&system);
	const char *processor = machine_processor();
	long cpu_count = sysconf(_SC_NPROCESSORS_ONLN);
	return xasprintf("%s, %ld CPU%s, Linux %s", processor[0] ? processor : system.machine, cpu_count,
			 cpu_count == 1 ? "" : "s", system.release);
}
