/* A JIT whose jitdump does not hold the bytes that it runs. Usage: early_jitdump STEP..., then it runs what is in its
 * memory. A step is "alpha" or "beta", which writes that code; "+NAME", which records the memory as it is under that
 * name; or "/PATH", which runs the code until that file exists. */
#include <fcntl.h>

#include "jit_code.h"

static int dump;

static void put(const void *bytes, size_t size)
{
	require(write(dump, bytes, size) == (ssize_t)size, "write");
}

static void record(const uint8_t *memory, const char *name, uint64_t index)
{
	uint32_t prefix[] = { 0, 56 + strlen(name) + 1 + sizeof(alpha) };
	uint64_t time_ns = seconds_on(CLOCK_MONOTONIC) * 1e9;
	uint64_t fields[] = { time_ns, 0, (uintptr_t)memory, (uintptr_t)memory, sizeof(alpha), index };
	put(prefix, sizeof(prefix));
	put(fields, sizeof(fields));
	put(name, strlen(name) + 1);
	put(memory, sizeof(alpha));
}

int main(int argc, char **argv)
{
	char path[32];
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
	put((uint32_t[10]){ 0x4a695444, 1, 40 }, 40);
	require(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) != MAP_FAILED, path);
	uint8_t *memory = allocate(0);
	for (int i = 1; i < argc; i++) {
		if (argv[i][0] == '+') {
			record(memory, argv[i] + 1, i);
		} else if (argv[i][0] == '/') {
			be_ready();
			while (access(argv[i], F_OK) != 0)
				run_for(memory, 0.01);
		} else {
			memcpy(memory, strcmp(argv[i], "alpha") == 0 ? alpha : beta, sizeof(alpha));
		}
	}
	be_ready();
	run_for(memory, LIFETIME_SECONDS);
	return 0;
}
