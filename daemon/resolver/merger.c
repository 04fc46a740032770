#include "daemon/resolver/merger.h"

#include <sys/stat.h>
#include <zstd.h>

#include "common/os/io.h"
#include "common/profile_check.h"
#include "daemon/resolver/process/memory_budget.h"
#include "daemon/resolver/profile/profile_sum.h"

struct part {
	struct part_record record;
	byte_vec compressed;
	int error; /* why it could not be read */
};

struct merger {
	struct setup_record setup;
	struct memory_budget budget;
	VEC(struct part) parts; /* by ascending number */
	boundary_vec boundaries;
	byte_vec profile; /* the last sum */
};

struct merger *merger_new(const struct setup_record *setup)
{
	struct merger *merger = xcalloc(1, sizeof(*merger));
	merger->setup = *setup;
	merger->setup.event_count = MIN(setup->event_count, MAX_EVENTS);
	vec_at(&merger->boundaries, 0);
	memory_budget_init(&merger->budget, setup->limits.resolver_bytes);
	return merger;
}

void merger_free(struct merger *merger)
{
	if (!merger)
		return;
	vec_foreach(part, &merger->parts)
		vec_free(&part->compressed);
	vec_free(&merger->parts);
	vec_free(&merger->boundaries);
	vec_free(&merger->profile);
	memory_budget_clear(&merger->budget);
	free(merger);
}

static int read_part(const struct merger *merger, int fd, byte_vec *ret)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return -EBADMSG;
	size_t size = (size_t)status.st_size;
	if (size > memory_budget_room(&merger->budget))
		return -ENOMEM;
	vec_reserve(ret, size);
	if (io_read_exact_at(fd, ret->items, size, 0) < 0)
		return -EBADMSG;
	ret->count = size;
	return 0;
}

static int on_part(struct merger *merger, struct cursor body, int fd)
{
	struct part_record record;
	if (cursor_read(&body, &record) < 0)
		return -EBADMSG;
	size_t index = vec_partition_point(&merger->parts, it->record.number < record.number);
	if (index == merger->parts.count || merger->parts.items[index].record.number != record.number)
		vec_insert(&merger->parts, index, (struct part){ 0 });
	struct part *part = &merger->parts.items[index];
	part->record = record;
	vec_free(&part->compressed);
	part->error = read_part(merger, fd, &part->compressed);
	return 0;
}

static int on_boundary(struct merger *merger, struct cursor body)
{
	struct boundary_record record;
	if (boundary_read(body, &record) < 0)
		return -EBADMSG;
	if (record.is_first)
		merger->boundaries.count = 0;
	else if (record.time_ns < merger->boundaries.items[merger->boundaries.count - 1].time_ns)
		return -EBADMSG;
	vec_add(&merger->boundaries, record);
	return 0;
}

static bool had_ended(const struct part *part, uint64_t time_ns)
{
	return part->record.ended_ns != 0 && part->record.ended_ns < time_ns;
}

static int on_cut(struct merger *merger, struct cursor body)
{
	struct cut_record record;
	if (cursor_read(&body, &record) < 0)
		return -EBADMSG;
	boundaries_drop_before(&merger->boundaries, record.keep_from_ns);
	boundaries_undo(&merger->boundaries, record.undone_ns);
	size_t kept = 0;
	vec_foreach(part, &merger->parts) {
		if (had_ended(part, record.keep_from_ns))
			vec_free(&part->compressed);
		else
			merger->parts.items[kept++] = *part;
	}
	merger->parts.count = kept;
	return 0;
}

/* The memory that protobuf-c may still allocate for one part. It needs a cap, since a small message can unpack to a
 * huge one. */
struct allowance {
	uint64_t bytes;
	bool is_passed;
};

static void *allocate_within(void *context, size_t size)
{
	const size_t malloc_overhead = 32;
	struct allowance *allowance = context;
	allowance->is_passed |= size + malloc_overhead > allowance->bytes;
	if (allowance->is_passed)
		return NULL;
	allowance->bytes -= size + malloc_overhead;
	return xreallocarray(NULL, size, 1);
}

static void release(void *context, void *memory)
{
	free(memory);
}

/* Decompresses and parses a part. Returns -ENOMEM if its bytes or its parsed message would take more than max_bytes. */
static int unpack(const byte_vec *compressed, uint64_t max_bytes, Hotasm__Profile **ret)
{
	unsigned long long size = ZSTD_getFrameContentSize(compressed->items, compressed->count);
	if (size > MAX_PROFILE_BYTES)
		return -EBADMSG;
	if (size > max_bytes)
		return -ENOMEM;
	_cleanup_free_ uint8_t *bytes = xreallocarray(NULL, size, 1);
	if (ZSTD_decompress(bytes, size, compressed->items, compressed->count) != size)
		return -EBADMSG;
	struct allowance allowance = { max_bytes, false };
	*ret = hotasm__profile__unpack(&(ProtobufCAllocator){ allocate_within, release, &allowance }, size, bytes);
	if (*ret)
		return 0;
	return allowance.is_passed ? -ENOMEM : -EBADMSG;
}

static int add_part(struct merger *merger, const struct part *part, struct profile_sum *sum)
{
	if (part->error < 0 || part->compressed.count == 0)
		return part->error;
	merger->budget.writing_bytes = profile_sum_writing_bytes(sum);
	/* Unpacking gets a third of the free memory, to leave room for what the part adds to the sum. */
	Hotasm__Profile *profile = NULL;
	int r = unpack(&part->compressed, memory_budget_room(&merger->budget) / 3, &profile);
	if (r < 0)
		return r;
	if (profile_check(profile, merger->setup.event_count))
		r = -EBADMSG;
	else
		r = profile_sum_add(sum, profile);
	hotasm__profile__free_unpacked(profile, NULL);
	return r;
}

static void warn_left_out(struct profile_sum *sum, size_t count, const char *cause)
{
	if (count == 0)
		return;
	_cleanup_free_ char *message = xasprintf("The samples of some processes are missing: %zu of the trial's parts "
						 "(it has one for each user and root directory) %s",
						 count, cause);
	profile_sum_warn(sum, "missing-part", message);
}

static int on_checkpoint(struct merger *merger, struct cursor body, struct cursor *ret_profile)
{
	struct checkpoint_record record;
	if (cursor_read(&body, &record) < 0)
		return -EBADMSG;
	vec_free(&merger->profile);
	_cleanup_(profile_sum_freep) struct profile_sum *sum = profile_sum_new();
	size_t damaged = 0, too_large = 0;
	vec_foreach(part, &merger->parts) {
		int r = had_ended(part, record.since_ns) ? 0 : add_part(merger, part, sum);
		damaged += r == -EBADMSG;
		too_large += r == -ENOMEM;
	}
	warn_left_out(sum, damaged, "came damaged.");
	warn_left_out(sum, too_large,
		      "did not fit in \"resolver-memory\". An administrator can raise it in hotasmd.conf.");
	profile_sum_write(sum, &record, &merger->setup, boundaries_since(&merger->boundaries, record.since_ns),
			  &merger->profile);
	*ret_profile = cursor_of(merger->profile.items, merger->profile.count);
	merger->budget.writing_bytes = 0;
	return record.is_last;
}

int merger_handle(struct merger *merger, const struct record_header *header, struct cursor body, int *fds,
		  struct cursor *ret_profile)
{
	int r = -EBADMSG;
	if (header->type == RECORD_PART && header->fd_count == 1)
		r = on_part(merger, body, fds[0]);
	else if (header->type == RECORD_BOUNDARY)
		r = on_boundary(merger, body);
	else if (header->type == RECORD_CUT)
		r = on_cut(merger, body);
	else if (header->type == RECORD_CHECKPOINT)
		r = on_checkpoint(merger, body, ret_profile);
	for (size_t i = 0; i < header->fd_count; i++)
		closep(&fds[i]);
	return r;
}
