/* A JIT that writes a jitdump: it runs one function, moves it, and then loads another in its place.
 * Usage: jitdump FILE [swapped], where FILE starts the work. */
#include <fcntl.h>
#include <sys/mman.h>

#include "jit_code.h"

static uint8_t record[512];
static size_t used;
static int dump, is_swapped;

static void put(uint64_t value, size_t width)
{
	for (size_t i = 0; i < width; i++)
		record[used++] = (uint8_t)(value >> 8 * (is_swapped ? width - 1 - i : i));
}

static void put_bytes(const void *bytes, size_t size)
{
	memcpy(record + used, bytes, size);
	used += size;
}

static void begin(uint32_t kind)
{
	put(kind, 4);
	put(0, 4);
	put((uint64_t)(seconds_on(CLOCK_MONOTONIC) * 1e9), 8);
}

/* In two writes, so that a reader can meet half a record. */
static void end(size_t size_offset)
{
	size_t size = used;
	used = size_offset;
	put(size, 4);
	require(write(dump, record, 10) == 10 && usleep(15000) == 0 && write(dump, record + 10, size - 10) > 0,
		"write");
	used = 0;
}

static void put_line(const uint8_t *address, uint32_t line, const char *file)
{
	put((uintptr_t)address, 8);
	put(line, 4);
	put(0, 4);
	put_bytes(file, strlen(file) + 1);
}

static void load(uint8_t *address, const uint8_t *code, const char *name, uint64_t index)
{
	memcpy(address, code, sizeof(alpha));
	begin(2);
	put((uintptr_t)address, 8);
	put(2, 8);
	put_line(address, 10 * index, "/scripts/loop.js");
	put_line(address + 8, 10 * index + 1, "\xff");
	end(4);
	begin(0);
	put(0, 8);
	put(0, 8);
	put((uintptr_t)address, 8);
	put(sizeof(alpha), 8);
	put(index, 8);
	put_bytes(name, strlen(name) + 1);
	put_bytes(code, sizeof(alpha));
	end(4);
}

static void move(uint8_t *from, uint8_t *to, uint64_t index)
{
	memcpy(to, from, sizeof(alpha));
	begin(1);
	const uint64_t fields[] = { 0, 0, (uintptr_t)from, (uintptr_t)to, sizeof(alpha), index };
	for (size_t i = 0; i < sizeof(fields) / sizeof(fields[0]); i++)
		put(fields[i], 8);
	end(4);
}

int main(int argc, char **argv)
{
	char path[32];
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	is_swapped = argc > 2;
	dump = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
	uint8_t *memory = allocate(0);
	require(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) != MAP_FAILED && unlink(path) == 0, path);
	put(0x4a695444, 4);
	put(1, 4);
	for (int i = 0; i < 4; i++)
		put(0, 8);
	end(8);
	load(memory, alpha, "alpha", 1);
	be_ready();
	await_file(argv[1]);

	run_for(memory, 0.3);
	move(memory, memory + 256, 1);
	run_for(memory + 256, 0.3);
	load(memory, beta, "beta", 2);
	run_for(memory, 0.3);
	return 0;
}
