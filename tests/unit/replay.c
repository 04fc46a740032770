#include "tests/unit/replay.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <resolv.h>
#include <sys/mman.h>
#include <zstd.h>

#include "client/render/render.h"
#include "common/os/clock.h"
#include "common/os/io.h"
#include "daemon/stack_record.h"

static void feed(struct resolver *resolver, enum record_type type, const void *record, size_t size, struct cursor tail,
		 int_vec *fds)
{
	_cleanup_vec_ byte_vec body = { 0 };
	vec_append(&body, record, size);
	vec_append(&body, tail.at, tail.left);
	struct record_header header = { (uint32_t)body.count, type, fds ? (uint16_t)fds->count : 0 };
	int r = resolver_handle(resolver, &header, cursor_of(body.items, body.count), fds ? fds->items : NULL, NULL);
	assert(r == 0);
}

void replay_record(struct resolver *resolver, enum record_type type, const void *record, size_t size, int fd)
{
	feed(resolver, type, record, size, cursor_of(NULL, 0), &(int_vec){ &fd, fd >= 0, 1 });
}

void replay_thread(struct resolver *resolver, uint32_t number, uint32_t tid, const char *name)
{
	struct thread_record thread = { .thread = number, .process = 1, .tid = tid, .inner_tid = tid };
	copy_text(thread.name, sizeof(thread.name), name);
	feed(resolver, RECORD_THREAD, &thread, sizeof(thread), cursor_of(NULL, 0), NULL);
}

void replay_start(struct resolver *resolver)
{
	uint64_t begin_ns = now_ns();
	feed(resolver, RECORD_BEGIN, &begin_ns, sizeof(begin_ns), cursor_of(NULL, 0), NULL);
}

void replay_cut(struct resolver *resolver, uint64_t time_ns, uint64_t keep_from_ns)
{
	struct boundary_record boundary = { time_ns };
	struct cut_record cut = { time_ns, keep_from_ns, .collect_before_ns = MAX(keep_from_ns, 1) };
	replay_record(resolver, RECORD_BOUNDARY, &boundary, sizeof(boundary), -1);
	replay_record(resolver, RECORD_CUT, &cut, sizeof(cut), -1);
}

static struct resolver *new_within(uint64_t limit_bytes, const char *thread_name, bool has_stacks, int root_fd,
				   int memory_fd)
{
	_cleanup_free_ struct setup_record *setup = xcalloc(1, sizeof(*setup));
	setup->limits = (struct trial_limits){ .mappings = REPLAY_MAPPING_LIMIT,
					       .name_bytes = DEFAULT_NAME_BYTES,
					       .resolver_bytes = limit_bytes,
					       .jit_entries = DEFAULT_JIT_ENTRIES,
					       .frames = MAX_FRAMES };
	setup->event_count = 1;
	setup->may_read_memory = true;
	setup->has_stacks = setup->is_snapshot = has_stacks;
	struct resolver *resolver = resolver_new(setup);

	struct process_record process = { .process = 1, .pid = 42, .uid = geteuid(), .name = "replayed" };
	const int offered[PROCESS_FD_COUNT] = { root_fd, -1, memory_fd };
	_cleanup_vec_ int_vec fds = { 0 };
	for (unsigned i = 0; i < PROCESS_FD_COUNT; i++) {
		if (offered[i] >= 0) {
			vec_add(&fds, offered[i]);
			process.fd_mask |= 1U << i;
		}
	}
	feed(resolver, RECORD_PROCESS, &process, sizeof(process), cursor_of(NULL, 0), &fds);

	replay_thread(resolver, 1, 43, thread_name);
	return resolver;
}

struct resolver *replay_new(const char *thread_name, bool has_stacks, int root_fd, int memory_fd)
{
	return new_within(REPLAY_MEMORY_LIMIT, thread_name, has_stacks, root_fd, memory_fd);
}

void replay_mapping(struct resolver *resolver, struct mapping_record mapping, const char *path, int path_fd)
{
	mapping.process = MAX(mapping.process, 1);
	mapping.is_executable = true;
	mapping.time_ns = now_ns();
	feed(resolver, RECORD_MAPPING, &mapping, sizeof(mapping), cursor_of(path, strlen(path) + 1),
	     &(int_vec){ &path_fd, path_fd >= 0, 1 });
}

void replay_mappings_of(struct resolver *resolver, pid_t pid)
{
	_cleanup_free_ char *maps_path = xasprintf("/proc/%d/maps", pid);
	_cleanup_vec_ byte_vec maps = { 0 };
	io_read_file(AT_FDCWD, maps_path, MAX_PROC_FILE_BYTES, &maps);
	struct cursor input = cursor_of(maps.items, maps.count), line;
	for (struct proc_mapping found; cursor_field(&input, '\n', &line) && proc_parse_mapping(line, &found) == 0;) {
		struct mapping_record mapping = {
			.start = found.start, .end = found.end, .file_offset = found.file_offset, .inode = found.inode
		};
		_cleanup_free_ char *path = cursor_dup(found.path);
		if (found.is_executable)
			replay_mapping(resolver, mapping, path, -1);
	}
}

void replay_own_mappings(struct resolver *resolver)
{
	replay_mappings_of(resolver, getpid());
}

struct resolver *replay_begin_within(uint64_t limit_bytes, const char *thread_name)
{
	struct resolver *resolver = new_within(limit_bytes, thread_name, false, -1, -1);
	replay_own_mappings(resolver);
	return resolver;
}

struct resolver *replay_begin(const char *thread_name)
{
	return replay_begin_within(REPLAY_MEMORY_LIMIT, thread_name);
}

void replay_sample(struct resolver *resolver, uint64_t time_ns, uint64_t address, uint64_t weight)
{
	struct sample_record sample = { .thread = 1, .time_ns = time_ns, .weight = weight, .address = address };
	feed(resolver, RECORD_SAMPLE, &sample, sizeof(sample), cursor_of(NULL, 0), NULL);
}

static void feed_stack(struct resolver *resolver, uint32_t thread, uint64_t address, const struct registers *registers,
		       struct cursor stack)
{
	struct {
		struct sample_record sample;
		struct stack_record stack;
	} record = { { .thread = thread, .time_ns = now_ns(), .weight = 1, .address = address },
		     { .registers = *registers } };
	feed(resolver, RECORD_SAMPLE, &record, sizeof(record), stack, NULL);
}

void replay_thread_stack(struct resolver *resolver, uint32_t thread, const struct registers *registers,
			 struct cursor stack)
{
	feed_stack(resolver, thread, registers->values[REGISTER_PC], registers, stack);
}

void replay_stack(struct resolver *resolver, const struct registers *registers, struct cursor stack)
{
	replay_thread_stack(resolver, 1, registers, stack);
}

void replay_precise_stack(struct resolver *resolver, uint64_t address, const struct registers *registers,
			  struct cursor stack)
{
	feed_stack(resolver, 1, address, registers, stack);
}

static void compress_profile(struct cursor data, byte_vec *ret)
{
	vec_reserve(ret, ZSTD_compressBound(data.left));
	ret->count = ZSTD_compress(ret->items, ret->capacity, data.at, data.left, 1);
}

static void decompress_profile(struct cursor compressed, byte_vec *ret)
{
	vec_reserve(ret, ZSTD_getFrameContentSize(compressed.at, compressed.left));
	ret->count = ZSTD_decompress(ret->items, ret->capacity, compressed.at, compressed.left);
}

void replay_checkpoint(struct resolver *resolver, struct checkpoint_record record, byte_vec *ret)
{
	struct cursor compressed = { 0 };
	struct record_header header = { sizeof(record), RECORD_CHECKPOINT, 0 };
	int r = resolver_handle(resolver, &header, cursor_of(&record, sizeof(record)), NULL, &compressed);
	assert(r == record.is_last);
	decompress_profile(compressed, ret);
}

void replay_so_far(struct resolver *resolver, uint64_t elapsed_ns, byte_vec *ret)
{
	replay_checkpoint(resolver, (struct checkpoint_record){ elapsed_ns, .time_ns = elapsed_ns }, ret);
}

void replay_end(struct resolver *resolver, uint64_t elapsed_ns, byte_vec *ret)
{
	replay_checkpoint(resolver, (struct checkpoint_record){ elapsed_ns, .time_ns = elapsed_ns, .is_last = true },
			  ret);
	resolver_free(resolver);
}

struct merger *replay_merger_new(uint32_t event_count)
{
	_cleanup_free_ struct setup_record *setup = xcalloc(1, sizeof(*setup));
	setup->limits.resolver_bytes = GIB;
	setup->event_count = event_count;
	setup->is_merger = setup->has_stacks = setup->has_states = true;
	return merger_new(setup);
}

void replay_part(struct merger *merger, uint64_t number, struct cursor profile)
{
	_cleanup_vec_ byte_vec compressed = { 0 };
	compress_profile(profile, &compressed);
	int fd = memfd_create("part", MFD_CLOEXEC);
	int r = io_write_all(fd, compressed.items, compressed.count);
	assert(r == 0);
	struct part_record part = { number };
	struct record_header header = { sizeof(part), RECORD_PART, 1 };
	r = merger_handle(merger, &header, cursor_of(&part, sizeof(part)), &fd, NULL);
	assert(r == 0 && fd < 0);
}

void replay_merge(struct merger *merger, struct checkpoint_record checkpoint, byte_vec *ret)
{
	struct cursor compressed = { 0 };
	checkpoint.time_ns = MAX(checkpoint.time_ns, checkpoint.elapsed_ns);
	struct record_header header = { sizeof(checkpoint), RECORD_CHECKPOINT, 0 };
	int r = merger_handle(merger, &header, cursor_of(&checkpoint, sizeof(checkpoint)), NULL, &compressed);
	assert(r == checkpoint.is_last);
	decompress_profile(compressed, ret);
}

struct profile *replay_open(struct cursor data, size_t event_count)
{
	char *events[] = { "cycles", "wall" };
	Hotasm__Trial trial = HOTASM__TRIAL__INIT;
	trial.n_events = MIN(event_count, ARRAY_SIZE(events));
	trial.events = events;
	return replay_open_trial(&trial, data);
}

struct profile *replay_open_trial(const Hotasm__Trial *trial, struct cursor data)
{
	_cleanup_vec_ byte_vec compressed = { 0 }, file = { 0 };
	compress_profile(data, &compressed);
	profile_file_make(trial, cursor_of(compressed.items, compressed.count), &file);

	struct failure failure;
	struct profile *profile = NULL;
	profile_parse(cursor_of(file.items, file.count), &profile, &failure);
	return profile;
}

Hotasm__Profile *replay_message(const struct profile *profile)
{
	_cleanup_vec_ byte_vec bytes = { 0 };
	vec_reserve(&bytes, hotasm__profile__get_packed_size(profile->data));
	bytes.count = hotasm__profile__pack(profile->data, bytes.items);
	contents_pack_codes(&profile->contents, &bytes);
	contents_pack_counts(&profile->contents, &bytes);
	return hotasm__profile__unpack(arena_allocator(profile->arena, SIZE_MAX), bytes.count, bytes.items);
}

char *replay_render(const byte_vec *data, const struct view *view)
{
	_cleanup_(profile_freep) struct profile *profile = replay_open(cursor_of(data->items, data->count), 1);
	if (!profile)
		return NULL;
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	render(profile, view, out);
	fclose(out);
	return text;
}

void replay_diff(const struct analysis *before, const struct analysis *after, struct diff *ret)
{
	struct failure failure;
	*ret = (struct diff){ 0 };
	int r = diff_add_run(ret, 0, "before", before, (struct run_facts){ 0 }, &failure);
	if (r == 0)
		r = diff_add_run(ret, 1, "after", after, (struct run_facts){ 0 }, &failure);
	assert(r == 0);
	diff_finish(ret);
}

char *replay_unpack_page(const char *page)
{
	static uint8_t packed[MIB], plain[4 * MIB];
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	size_t total = 0, size;
	for (const char *at = page; (at = strstr(at, "<script type=\"application/gzip\"")); total += size) {
		at = strchr(at, '>') + 1;
		_cleanup_free_ char *text = xstrndup(at, strcspn(at, "<"));
		int packed_size = b64_pton(text, packed, sizeof(packed));
		assert(packed_size > 0);
		enum libdeflate_result result = libdeflate_gzip_decompress(decompressor, packed, (size_t)packed_size,
									   plain + total, sizeof(plain) - total, &size);
		assert(result == LIBDEFLATE_SUCCESS);
	}
	libdeflate_free_decompressor(decompressor);
	assert(total > 0);
	return xstrndup((const char *)plain, total);
}
