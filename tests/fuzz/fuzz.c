#include "tests/fuzz/fuzz.h"

#include <elf.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/mman.h>

#include "common/os/clock.h"
#include "common/os/install.h"
#include "common/os/io.h"

struct fixture {
	const char *name;
	byte_vec bytes;
};

static char *directory;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

static void remove_directory(void)
{
	nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *fuzz_directory(void)
{
	if (!directory) {
		const char *parent = getenv("TMPDIR");
		directory = mkdtemp(xasprintf("%s/hotasm-fuzz.XXXXXX", parent ? parent : "/tmp"));
		assert(directory);
		atexit(remove_directory);
	}
	return directory;
}

static void write_at(int fd, struct cursor bytes, uint64_t offset)
{
	ssize_t written = pwrite(fd, bytes.at, bytes.left, (off_t)offset);
	assert(written == (ssize_t)bytes.left);
}

int fuzz_file(struct cursor bytes, uint64_t offset)
{
	int fd = memfd_create("fuzz", MFD_CLOEXEC);
	write_at(fd, bytes, offset);
	return fd;
}

struct cursor fuzz_fixture(const char *name)
{
	static VEC(struct fixture) fixtures;
	vec_foreach(fixture, &fixtures)
		if (streq(fixture->name, name))
			return cursor_of(fixture->bytes.items, fixture->bytes.count);
	byte_vec bytes = { 0 };
	_cleanup_free_ char *path = install_find(name, ".", ".");
	int r = path ? io_read_file(AT_FDCWD, path, MIB, &bytes) : -ENOENT;
	assert(r == 0);
	vec_add(&fixtures, { name, bytes });
	return cursor_of(bytes.items, bytes.count);
}

static char *finish_with_report(struct resolver *resolver)
{
	_cleanup_vec_ byte_vec profile = { 0 };
	replay_end(resolver, NS_PER_S, &profile);
	char *text = replay_render(&profile, &VIEW_DEFAULTS);
	assert(text && !strchr(text, '\033'));
	return text;
}

void fuzz_finish(struct resolver *resolver)
{
	free(finish_with_report(resolver));
}

char *fuzz_program_report(struct cursor program, struct cursor stack)
{
	enum {
		SAMPLED_BYTES = 160,
		STEP = 5,
		STACK_START = 0x7000
	};
	uint64_t entry = 0;
	cursor_peek(program, offsetof(Elf64_Ehdr, e_entry), &entry);

	struct resolver *resolver = replay_new("fuzz", true, -1, fuzz_file(program, FUZZ_BASE));
	replay_mapping(resolver, (struct mapping_record){ .start = FUZZ_BASE, .end = FUZZ_BASE + MIB }, "/program",
		       fuzz_file(program, 0));
	struct registers registers = { .known = ALL_REGISTERS };
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		registers.values[i] = STACK_START + (i == REGISTER_SP ? 0 : 8 * i);
	for (uint64_t offset = 0; offset < SAMPLED_BYTES; offset += STEP) {
		registers.values[REGISTER_PC] = (entry + offset) & INT64_MAX;
		replay_stack(resolver, &registers, stack);
	}
	return finish_with_report(resolver);
}

void fuzz_program(struct cursor program, struct cursor stack)
{
	free(fuzz_program_report(program, stack));
}

static void sample_jit_code(struct resolver *resolver)
{
	for (uint64_t offset = 0; offset < 0x400; offset += 0x68)
		replay_sample(resolver, now_ns(), FUZZ_BASE + offset, 1);
}

void fuzz_jit_file(const char *path, struct cursor file)
{
	_cleanup_free_ char *tmp = xasprintf("%s/tmp", fuzz_directory()),
			    *whole_path = xasprintf("%s%s", directory, path);
	mkdir(tmp, 0700);
	_cleanup_close_ int fd = open(whole_path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	struct resolver *resolver =
		replay_new("fuzz", false, open(directory, O_PATH | O_CLOEXEC), fuzz_file(file, FUZZ_BASE));
	replay_mapping(resolver, (struct mapping_record){ .start = FUZZ_BASE, .end = FUZZ_BASE + MIB }, "//anon", -1);
	replay_mapping(resolver, (struct mapping_record){ .start = 4096, .end = 8192 }, path, dup(fd));

	write_at(fd, cursor_of(file.at, file.left / 2), 0);
	sample_jit_code(resolver);
	write_at(fd, file, 0);
	sample_jit_code(resolver);
	if (file.left % 2) {
		cursor_skip(&file, file.left / 2);
		write_at(fd, file, file.left / 2);
		sample_jit_code(resolver);
	}
	fuzz_finish(resolver);
}
