#include <fcntl.h>
#include <zstd.h>

#include "tests/unit/test.h"

#include "tests/unit/replay.h"

#include "client/report/render.h"
#include "common/clock.h"
#include "common/io.h"

static int feed(struct resolver *resolver, enum record_type type, const void *record, size_t size, const char *tail,
		byte_vec *profile)
{
	_cleanup_vec_ byte_vec body = { 0 };
	vec_append(&body, record, size);
	vec_append(&body, tail, strlen(tail) + 1);
	struct record_header header = { (uint32_t)body.count, type, 0 };
	int no_fds = -1, r = resolver_handle(resolver, &header, cursor_of(body.items, body.count), &no_fds, profile);
	assert_true(r >= 0);
	return r;
}

struct resolver *replay_begin(const char *thread_name)
{
	_cleanup_free_ struct setup_record *setup = xcalloc(1, sizeof(*setup));
	setup->limits = (struct trial_limits){ .mappings = DEFAULT_MAPPINGS, .name_bytes = DEFAULT_NAME_BYTES };
	setup->event_count = 1;
	struct resolver *resolver = resolver_new(setup);
	struct process_record process = { .process = 1, .pid = 42, .name = "replayed" };
	struct thread_record thread = { .thread = 1, .process = 1, .tid = 43 };
	copy_text(thread.name, sizeof(thread.name), thread_name);
	feed(resolver, RECORD_PROCESS, &process, sizeof(process), "", NULL);
	feed(resolver, RECORD_THREAD, &thread, sizeof(thread), "", NULL);

	_cleanup_vec_ byte_vec maps = { 0 };
	assert_int_equal(io_read_file(AT_FDCWD, "/proc/self/maps", MAX_PROC_FILE_BYTES, &maps), 0);
	struct cursor input = cursor_of(maps.items, maps.count), line;
	for (struct proc_mapping found; cursor_field(&input, '\n', &line) && proc_parse_mapping(line, &found) == 0;) {
		struct mapping_record mapping = { 1,           false,   true, found.start, found.end, found.file_offset,
						  found.inode, now_ns() };
		_cleanup_free_ char *path = cursor_dup(found.path);
		if (found.is_executable)
			feed(resolver, RECORD_MAPPING, &mapping, sizeof(mapping), path, NULL);
	}
	return resolver;
}

void replay_sample(struct resolver *resolver, uint64_t time_ns, uint64_t address, uint64_t weight)
{
	struct sample_record sample = { .thread = 1, .time_ns = time_ns, .weight = weight, .address = address };
	feed(resolver, RECORD_SAMPLE, &sample, sizeof(sample), "", NULL);
}

void replay_end(struct resolver *resolver, uint64_t elapsed_ns, byte_vec *ret)
{
	_cleanup_vec_ byte_vec compressed = { 0 };
	struct checkpoint_record checkpoint = { .elapsed_ns = elapsed_ns, .is_last = true };
	assert_int_equal(feed(resolver, RECORD_CHECKPOINT, &checkpoint, sizeof(checkpoint), "", &compressed), 1);
	resolver_free(resolver);
	vec_reserve(ret, ZSTD_getFrameContentSize(compressed.items, compressed.count));
	ret->count = ZSTD_decompress(ret->items, ret->capacity, compressed.items, compressed.count);
}

char *replay_render(const byte_vec *data, const struct view *view)
{
	char *event = "cycles", *text = NULL;
	Hotasm__Trial trial = HOTASM__TRIAL__INIT;
	trial.n_events = 1;
	trial.events = &event;
	_cleanup_vec_ byte_vec compressed = { 0 }, file = { 0 };
	vec_reserve(&compressed, ZSTD_compressBound(data->count));
	compressed.count = ZSTD_compress(compressed.items, compressed.capacity, data->items, data->count, 1);
	profile_file_make(&trial, cursor_of(compressed.items, compressed.count), &file);

	struct failure failure;
	_cleanup_(profile_freep) struct profile *profile = NULL;
	if (profile_parse(cursor_of(file.items, file.count), &profile, &failure) < 0)
		return NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	render(profile, view, out);
	fclose(out);
	return text;
}
