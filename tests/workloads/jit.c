/* A tiny JIT compiler. Usage: jit HOW [FILE], where FILE starts the second part of the work. */
#include <sys/prctl.h>

#include "jit_code.h"

static uint8_t *memory;

static void list(const char *name)
{
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "a");
	require(map != NULL, path);
	fprintf(map, "%lx %zx %s\n", (unsigned long)memory, sizeof(alpha), name);
	fclose(map);
}

int main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : "steady";
	memory = allocate(strcmp(how, "memfd") == 0);
	if (getenv("JIT_THREAD"))
		prctl(PR_SET_NAME, getenv("JIT_THREAD"));
	memcpy(memory, alpha, sizeof(alpha));
	if (strcmp(how, "unlisted") != 0 && strcmp(how, "late") != 0)
		list(getenv("JIT_NAME") ? getenv("JIT_NAME") : "alpha loop");
	printf("%lx\n", (unsigned long)memory);
	be_ready();
	if (argc > 2)
		await_file(argv[2]);

	if (strcmp(how, "reuse") == 0 || strcmp(how, "overwrite") == 0) {
		run_for(memory, 0.8);
		memcpy(memory, beta, sizeof(beta));
		if (strcmp(how, "reuse") == 0)
			list("beta loop");
		run_for(memory, 0.4);
	} else if (strcmp(how, "late") == 0) {
		run_for(memory, 0.4);
		list("alpha loop");
	} else if (strcmp(how, "fork") == 0) {
		if (fork() == 0)
			run_for(memory, 0.5);
	} else {
		run_for(memory, LIFETIME_SECONDS);
	}
	return 0;
}
