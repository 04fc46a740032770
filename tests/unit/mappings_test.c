/* What the resolver makes of mappings, and which files it accepts for them. */
#include <elf.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include "tests/unit/test.h"

#include "common/os/clock.h"
#include "common/os/io.h"
#include "daemon/resolver/process/mapped_file.h"
#include "daemon/resolver/process/mapping_tree.h"
#include "tests/unit/replay.h"

#define PAGE_BYTES 4096UL

TEST(trees_of_mappings_that_share_nodes_never_see_each_others_changes)
{
	enum {
		TREES = 4,
		ADDRESSES = 200
	};
	struct mapping_tree trees[TREES] = { 0 };
	uint64_t inodes[TREES][ADDRESSES] = { 0 };
	struct image image = { .fd = -1 };
	for (uint64_t step = 1; step <= 5000; step++) {
		uint64_t which = test_random(TREES), other = test_random(TREES), how = test_random(10);
		uint64_t start = test_random(ADDRESSES - 30), end = start + 1 + test_random(1 + test_random(30));
		if (how == 0 && which != other) {
			mapping_tree_clear(&trees[which]);
			trees[which] = mapping_tree_copy(&trees[other]);
			memcpy(inodes[which], inodes[other], sizeof(inodes[0]));
			continue;
		}
		if (how == 1)
			mapping_tree_cut(&trees[which], start, end);
		else
			mapping_tree_put(&trees[which], (struct mapping){ start, end, .image = &image, .inode = step });
		for (uint64_t address = start; address < end; address++)
			inodes[which][address] = how == 1 ? 0 : step;

		size_t runs = 0;
		for (uint64_t address = 0; address < ADDRESSES; address++) {
			const struct mapping *found = mapping_tree_find(&trees[other], address);
			assert_int_equal(found ? found->inode : 0, inodes[other][address]);
			runs += found && (address == 0 || inodes[other][address - 1] != found->inode);
		}
		assert_int_equal(mapping_tree_count(&trees[other]), runs);
	}
	for (size_t i = 0; i < TREES; i++)
		mapping_tree_clear(&trees[i]);
	assert_int_equal(image.references, 0);
}

/* Each node holds a reference to its image, so those count the nodes. */
TEST(a_fork_and_a_new_mapping_copy_only_a_few_of_50000_mappings)
{
	struct image image = { .fd = -1 };
	_cleanup_(mapping_tree_clear) struct mapping_tree parent = { 0 };
	for (uint64_t page = 50000; page > 0; page--)
		mapping_tree_put(&parent, (struct mapping){ 2 * page * PAGE_BYTES, (2 * page + 1) * PAGE_BYTES,
							    .image = &image });
	_cleanup_(mapping_tree_clear) struct mapping_tree child = mapping_tree_copy(&parent);
	mapping_tree_put(&child, (struct mapping){ 50001 * PAGE_BYTES, 50002 * PAGE_BYTES, .image = &image });
	assert_int_equal(mapping_tree_count(&child), 50001);
	assert_in_range(image.references, 50001, 50200);
}

/* Maps pages at ever new addresses, and gives how many it took for the resolver to complain. */
static size_t mappings_until_limit(size_t count, bool is_unmapping)
{
	/* A file stands for the memory, and none of it can be read past its end. */
	int memory_fd = memfd_create("memory", MFD_CLOEXEC);
	assert_int_equal(ftruncate(memory_fd, is_unmapping ? 0 : (off_t)(count * PAGE_BYTES)), 0);
	_cleanup_(resolver_freep) struct resolver *resolver = replay_new("worker", false, -1, memory_fd);
	size_t mapped = 0;
	for (; mapped < count && resolver_take_signal(resolver) != SIGNAL_MAPPING_LIMIT; mapped++) {
		uint64_t start = mapped * PAGE_BYTES;
		replay_mapping(resolver, (struct mapping_record){ .start = start, .end = start + PAGE_BYTES }, "//anon",
			       -1);
	}
	return mapped;
}

TEST(the_limit_on_mappings_counts_only_what_is_mapped)
{
	assert_int_equal(mappings_until_limit(5 * REPLAY_MAPPING_LIMIT, false), REPLAY_MAPPING_LIMIT + 1);
	assert_int_equal(mappings_until_limit(5 * REPLAY_MAPPING_LIMIT, true), 5 * REPLAY_MAPPING_LIMIT);
}

TEST(hard_links_that_run_in_turn_are_one_image_each)
{
	_cleanup_(images_clear) struct images images = { 0 };
	const struct stat status = { .st_dev = 1, .st_ino = 2 };
	for (int i = 0; i < 100; i++)
		image_unref(images_get_file(&images, -1, &status, 0, i % 2 ? "/bin/first" : "/bin/second", NULL));
	assert_int_equal(images.open.count, 2);
}

TEST(an_elf_file_for_another_machine_is_not_called_damaged)
{
	Elf64_Ehdr header = { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			      ET_DYN,
			      EM_RISCV,
			      EV_CURRENT };
	int fd = memfd_create("library", MFD_CLOEXEC);
	assert_int_equal(io_write_all(fd, &header, sizeof(header)), 0);
	struct resolver *resolver = replay_new("worker", false, -1, -1);
	replay_mapping(resolver, (struct mapping_record){ .start = PAGE_BYTES, .end = 2 * PAGE_BYTES },
		       "/libforeign.so", fd);
	replay_sample(resolver, 0, PAGE_BYTES, 1);
	_cleanup_vec_ byte_vec bytes = { 0 };
	replay_end(resolver, NS_PER_S, &bytes);
	assert_non_null(memmem(bytes.items, bytes.count, "another machine", strlen("another machine")));
	assert_null(memmem(bytes.items, bytes.count, "damaged", strlen("damaged")));
}

TEST(a_sample_with_no_address_is_not_blamed_on_the_mappings)
{
	struct resolver *resolver = replay_begin("worker");
	replay_sample(resolver, 0, 0, 1);
	_cleanup_vec_ byte_vec bytes = { 0 };
	replay_end(resolver, NS_PER_S, &bytes);
	assert_non_null(memmem(bytes.items, bytes.count, "no-registers", strlen("no-registers")));
	assert_null(memmem(bytes.items, bytes.count, "unknown-mapping", strlen("unknown-mapping")));
}

static bool is_accepted(const char *path, uint64_t inode, const char *given_path, uint64_t time_ns)
{
	_cleanup_(mapped_files_clear) struct mapped_files files;
	mapped_files_init(&files);
	struct stat status;
	_cleanup_close_ int path_fd = given_path ? open(given_path, O_PATH | O_CLOEXEC) : -1;
	struct mapping_record record = { .inode = inode, .time_ns = time_ns };
	_cleanup_close_ int fd = mapped_file_open(&files, &record, path, path_fd, -1, &status);
	return fd >= 0;
}

/* What this kernel shows for a mapping of the file. */
static uint64_t mapped_inode(const char *path)
{
	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
	uintptr_t page = (uintptr_t)mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	_cleanup_vec_ byte_vec maps = { 0 };
	io_read_file(AT_FDCWD, "/proc/self/maps", MAX_PROC_FILE_BYTES, &maps);
	struct cursor input = cursor_of(maps.items, maps.count), line;
	for (struct proc_mapping found; cursor_field(&input, '\n', &line) && proc_parse_mapping(line, &found) == 0;)
		if (found.start == page)
			return found.inode;
	return 0;
}

/* In the current directory. The layers are on a tmpfs, since that directory may be on an overlay itself. */
static bool mount_overlay_with_copied_up_file(void)
{
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
	    mount("layers", test_directory(), "tmpfs", 0, NULL) < 0 || chdir(test_directory()) < 0)
		return false;
	test_write("lower/program", "text");
	test_write("lower/other", "text");
	if (mkdir("upper", 0755) < 0 || mkdir("work", 0755) < 0 || mkdir("merged", 0755) < 0)
		return false;
	return mount("overlay", "merged", "overlay", 0, "lowerdir=lower,upperdir=upper,workdir=work") == 0 &&
	       chmod("merged/program", 0755) == 0;
}

/* Gives the number of the first check that fails, or 0. */
static int check_overlay(void)
{
	struct stat upper, merged;
	if (!mount_overlay_with_copied_up_file() || stat("upper/program", &upper) < 0 ||
	    stat("merged/program", &merged) < 0)
		return 1;
	_cleanup_free_ char *path = xasprintf("%s/merged/program", test_directory());
	uint64_t later_ns = now_ns() + NS_PER_S, wrong_inode = upper.st_ino + 1000;
	const bool checks[] = {
		upper.st_ino != merged.st_ino,
		is_accepted(path, mapped_inode(path), NULL, later_ns),
		is_accepted(path, upper.st_ino, path, later_ns),
		!is_accepted(path, wrong_inode, NULL, later_ns),
		!is_accepted(path, wrong_inode, "merged/other", later_ns),
		!is_accepted(path, wrong_inode, path, 1),
	};
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		if (!checks[i])
			return 2 + (int)i;
	return 0;
}

TEST(a_file_that_overlayfs_copied_up_is_accepted_under_its_layers_inode)
{
	pid_t pid = fork();
	if (pid == 0)
		_exit(check_overlay());
	int status;
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_true(WIFEXITED(status));
	assert_int_equal(WEXITSTATUS(status), 0);
}
