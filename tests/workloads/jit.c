/* A tiny JIT compiler. Usage: jit HOW [FILE], where FILE starts the second part of the work. */
#include <sys/mman.h>
#include <sys/wait.h>

#include "workload.h"

typedef void compiled(uint64_t rounds);

/* imul %rax,%rax twice; dec %rdi; jne; ret */
static const uint8_t alpha[] = { 0x48, 0x0f, 0xaf, 0xc0, 0x48, 0x0f, 0xaf, 0xc0, 0x48, 0xff, 0xcf, 0x75, 0xf3, 0xc3 };
/* crc32 %ecx,%edx; rol %edx; sub $1,%rdi; jne; ret */
static const uint8_t beta[] = { 0xf2, 0x0f, 0x38, 0xf1, 0xd1, 0xd1, 0xc2, 0x48, 0x83, 0xef, 0x01, 0x75, 0xf3, 0xc3 };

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

static void run_for(double seconds)
{
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		((compiled *)memory)(200000);
}

static uint8_t *allocate(int is_file)
{
	int fd = is_file ? memfd_create("code", 0) : -1;
	require(!is_file || ftruncate(fd, 4096) == 0, "ftruncate");
	uint8_t *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			     is_file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);
	require(page != MAP_FAILED, "mmap");
	return page + 64;
}

int main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : "steady";
	memory = allocate(strcmp(how, "memfd") == 0);
	memcpy(memory, alpha, sizeof(alpha));
	if (strcmp(how, "unlisted") != 0 && strcmp(how, "late") != 0)
		list(getenv("JIT_NAME") ? getenv("JIT_NAME") : "alpha loop");
	printf("%lx\n", (unsigned long)memory);
	be_ready();
	if (argc > 2)
		await_file(argv[2]);

	if (strcmp(how, "reuse") == 0 || strcmp(how, "overwrite") == 0) {
		run_for(0.8);
		memcpy(memory, beta, sizeof(beta));
		if (strcmp(how, "reuse") == 0)
			list("beta loop");
		run_for(0.4);
	} else if (strcmp(how, "late") == 0) {
		run_for(0.4);
		list("alpha loop");
	} else if (strcmp(how, "fork") == 0) {
		if (fork() == 0)
			run_for(0.5);
	} else {
		run_for(LIFETIME_SECONDS);
	}
	return 0;
}
