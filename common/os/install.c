#include "common/os/install.h"

#include <libgen.h>
#include <limits.h>

#include "common/base.h"

char *install_find(const char *name, const char *directory, const char *configured)
{
	char program[PATH_MAX] = "";
	const char *here = readlink("/proc/self/exe", program, sizeof(program) - 1) > 0 ? dirname(program) : configured;
	_cleanup_free_ char *relocated = xasprintf("%s/../%s", here, directory);

	const char *places[] = { here, relocated, configured };
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		_cleanup_free_ char *path = xasprintf("%s/%s", places[i], name);
		if (access(path, F_OK) == 0)
			return take_ptr(path);
	}
	return NULL;
}
