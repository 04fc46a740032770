#include "daemon/resolver/runtimes/jit/jitdump.h"

#include "common/os/clock.h"
#include "daemon/resolver/runtimes/jit/stdio_buffers.h"

#define MAGIC 0x4a695444
#define V8_PADDING 0xdeadbeef
#define TIMED_BY_CPU_COUNTER 1
#define BUFFER_BYTES (256 * KIB)
#define MAX_RECORD_BYTES (64 * MIB)

enum {
	LOAD,
	MOVE,
	LINES
};

/* Offsets in the file's header, and in a record. */
enum {
	HEADER_SIZE = 8,
	HEADER_PADDING = 16,
	HEADER_FLAGS = 32,
	HEADER_BYTES = 40
};
enum {
	RECORD_KIND = 0,
	RECORD_SIZE = 4,
	RECORD_TIME = 8,
	RECORD_PREFIX_BYTES = 16
};
enum {
	LOAD_ADDRESS = 32,
	LOAD_SIZE = 40,
	LOAD_INDEX = 48,
	LOAD_NAME = 56
};
enum {
	MOVE_ADDRESS = 40,
	MOVE_INDEX = 56,
	MOVE_BYTES = 64
};
enum {
	LINES_ADDRESS = 16,
	LINES_COUNT = 24,
	LINES_TABLE = 32
};

struct jitdump {
	bool is_swapped, is_damaged;
	int bias;
	uint64_t lines_address, lines_offset; /* of the table that waits for its load */
	u32_vec lines_offsets;                /* for each entry, or 0 */
	u32_vec entries;                      /* by code index, plus 1 */
};

bool jitdump_is_name(const char *path)
{
	struct cursor name = cursor_of_text(base_name(path));
	uint64_t pid;
	return cursor_accept(&name, "jit-") && cursor_decimal(&name, &pid) == 0 && cursor_accept(&name, ".dump") &&
	       name.left == 0;
}

int jitdump_read(struct cursor *input, bool is_swapped, size_t width, uint64_t *ret)
{
	uint64_t value = 0;
	if (cursor_copy(input, &value, width) < 0)
		return -EBADMSG;
	*ret = is_swapped ? __builtin_bswap64(value) >> (64 - 8 * width) : value;
	return 0;
}

/* 0 if it lies outside the record. */
static uint64_t field(const struct jitdump *dump, struct cursor record, size_t offset, size_t width)
{
	uint64_t value = 0;
	if (cursor_skip(&record, offset) == 0)
		jitdump_read(&record, dump->is_swapped, width, &value);
	return value;
}

static void warn(struct jit_table *table, const char *problem)
{
	struct catalog *catalog = &table->context->catalog;
	catalog_warn(catalog, "bad-jitdump", catalog_string(catalog, table->path), "The jitdump %s %s", table->path,
		     problem);
}

static bool read_header(struct jit_table *table)
{
	uint8_t bytes[HEADER_BYTES];
	struct cursor header = cursor_of(bytes, sizeof(bytes));
	if (jit_table_read(table, bytes, sizeof(bytes), 0) < sizeof(bytes))
		return false;
	struct jitdump *dump = table->state = xcalloc(1, sizeof(*dump));
	dump->is_swapped = field(dump, header, 0, 4) != MAGIC;
	uint64_t size = field(dump, header, HEADER_SIZE, 4);
	dump->is_damaged = field(dump, header, 0, 4) != MAGIC || size < HEADER_BYTES || size > KIB;
	if (dump->is_damaged)
		warn(table, "does not begin as one should, so it was not read. Check the program that writes it.");
	dump->bias = field(dump, header, HEADER_PADDING, 4) == V8_PADDING || strstr(table->path, "llvm-IR-jit-")
			     ? OLD_ELF_HEADER_BYTES
			     : -1;
	table->has_timestamps = !(field(dump, header, HEADER_FLAGS, 8) & TIMED_BY_CPU_COUNTER);
	table->consumed = MAX(table->consumed, dump->is_damaged ? 0 : size);
	return true;
}

static struct arrival arrival_of(struct jit_table *table, struct cursor record, struct arrival now)
{
	uint64_t time_ns = field(table->state, record, RECORD_TIME, 8) - (uint64_t)table->clock_offset_ns;
	if (table->has_timestamps && (time_ns + NS_PER_S < table->not_before_ns || time_ns > now_ns())) {
		table->has_timestamps = false;
		warn(table, "has times that are not of CLOCK_MONOTONIC, so its records count in the order in which "
			    "they appear. Check the program that writes it.");
	}
	return table->has_timestamps ? (struct arrival){ 0, time_ns, time_ns } : now;
}

static void add_entry(struct jit_table *table, struct range range, uint32_t lines_offset, uint64_t index,
		      struct arrival arrival)
{
	struct jitdump *dump = table->state;
	if (range.size == 0 || range.start > UINT64_MAX - range.size ||
	    !jit_table_add(table, range.start, range.size, range.file_offset, arrival))
		return;
	vec_add(&dump->lines_offsets, lines_offset);
	/* Indexes count up from 0 or 1, with gaps only for code of size 0. */
	if (index < 2 * dump->lines_offsets.count + KIB)
		*vec_at(&dump->entries, index) = (uint32_t)dump->lines_offsets.count;
}

/* `record` has at least the fixed part of any kind that matters. */
static void take_record(struct jit_table *table, struct cursor record, struct arrival now)
{
	struct jitdump *dump = table->state;
	uint64_t kind = field(dump, record, RECORD_KIND, 4), moved = field(dump, record, MOVE_INDEX, 8);
	if (kind == LINES) {
		dump->lines_address = field(dump, record, LINES_ADDRESS, 8);
		dump->lines_offset = table->consumed;
	} else if (kind == LOAD && record.left > LOAD_NAME && field(dump, record, LOAD_SIZE, 8) <= UINT32_MAX) {
		struct range range = { field(dump, record, LOAD_ADDRESS, 8),
				       (uint32_t)field(dump, record, LOAD_SIZE, 8), (uint32_t)table->consumed };
		add_entry(table, range, range.start == dump->lines_address ? (uint32_t)dump->lines_offset : 0,
			  field(dump, record, LOAD_INDEX, 8), arrival_of(table, record, now));
		dump->lines_address = 0;
	} else if (kind == MOVE && record.left >= MOVE_BYTES && moved < dump->entries.count &&
		   dump->entries.items[moved]) {
		uint32_t entry = dump->entries.items[moved] - 1;
		struct range range = table->index.ranges.items[entry];
		range.start = field(dump, record, MOVE_ADDRESS, 8);
		add_entry(table, range, dump->lines_offsets.items[entry], moved, arrival_of(table, record, now));
	}
}

/* Returns false when no whole record is left. */
static bool read_some(struct jit_table *table, uint8_t *buffer, uint64_t file_size, struct arrival now)
{
	struct jitdump *dump = table->state;
	size_t got =
		table->consumed < file_size
			? jit_table_read(table, buffer, MIN(BUFFER_BYTES, file_size - table->consumed), table->consumed)
			: 0;
	struct cursor input = cursor_of(buffer, got), record;
	uint64_t before = table->consumed;
	while (input.left >= RECORD_PREFIX_BYTES && !table->is_full) {
		uint64_t size = field(dump, input, RECORD_SIZE, 4);
		dump->is_damaged = size < RECORD_PREFIX_BYTES || size > MAX_RECORD_BYTES;
		if (dump->is_damaged) {
			warn(table, "is damaged, so only the records before the damage were read. Check the program "
				    "that writes it.");
			return false;
		}
		if (size > file_size - table->consumed || input.left < MIN(size, MOVE_BYTES) ||
		    cursor_take(&input, MIN(size, input.left), &record) < 0)
			break;
		take_record(table, record, now);
		table->consumed += size;
	}
	return table->consumed > before && !table->is_full;
}

static void read_dump(struct jit_table *table, const struct stat *status)
{
	if ((!table->state && !read_header(table)) || ((struct jitdump *)table->state)->is_damaged)
		return;
	struct arrival now = jit_table_arrival_now(table, status);
	_cleanup_free_ uint8_t *buffer = xreallocarray(NULL, MIN(BUFFER_BYTES, (uint64_t)status->st_size), 1);
	while (read_some(table, buffer, (uint64_t)status->st_size, now))
		continue;
}

/* Whether whole records with believable times lead exactly to the end of the pending bytes. */
static bool continues_the_file(const struct jit_table *table)
{
	uint8_t bytes[RECORD_PREFIX_BYTES];
	struct cursor prefix = cursor_of(bytes, sizeof(bytes));
	uint64_t offset = table->consumed, end = table->pending_offset + table->pending.count, now = now_ns();
	while (offset < end && jit_table_read(table, bytes, sizeof(bytes), offset) == sizeof(bytes)) {
		uint64_t time_ns = field(table->state, prefix, RECORD_TIME, 8) - (uint64_t)table->clock_offset_ns;
		uint64_t size = field(table->state, prefix, RECORD_SIZE, 4);
		if (size < RECORD_PREFIX_BYTES || time_ns < table->not_before_ns || time_ns > now)
			return false;
		offset += size;
	}
	return offset == end;
}

static bool take_pending(void *context, byte_vec *pending)
{
	struct jit_table *table = context, trial = *table;
	struct stat status;
	trial.pending = *pending;
	trial.pending_offset = (uint64_t)table->status.st_size;
	/* A flush since the file was last read would have moved the bytes. */
	if (fstat(table->fd, &status) < 0 || status.st_size != table->status.st_size || !continues_the_file(&trial))
		return false;
	vec_free(&table->pending);
	table->pending = trial.pending;
	table->pending_offset = trial.pending_offset;
	pending->items = NULL;
	status.st_size += (off_t)table->pending.count;
	read_dump(table, &status);
	return true;
}

void jitdump_read_pending(struct jit_table *table, struct process *process, uint64_t time_ns)
{
	if (!table->state || !table->has_timestamps || table->is_full || time_ns < table->pending_seen_ns)
		return;
	table->pending_seen_ns = now_ns();
	stdio_buffers_offer(process, take_pending, table);
}

/* At most max_bytes of the record of a kind at an offset; nothing if that is not what is there. */
static struct cursor load_record(const struct jit_table *table, uint64_t offset, uint64_t kind, size_t max_bytes,
				 byte_vec *storage)
{
	uint8_t bytes[RECORD_PREFIX_BYTES];
	struct cursor prefix = cursor_of(bytes, sizeof(bytes)), none = { 0 };
	if (jit_table_read(table, bytes, sizeof(bytes), offset) < sizeof(bytes) ||
	    field(table->state, prefix, RECORD_KIND, 4) != kind)
		return none;
	size_t size = MIN(field(table->state, prefix, RECORD_SIZE, 4), max_bytes);
	vec_reserve(storage, size);
	return jit_table_read(table, storage->items, size, offset) < size ? none : cursor_of(storage->items, size);
}

static struct cursor load_start(const struct jit_table *table, uint32_t entry, byte_vec *storage)
{
	return load_record(table, table->index.ranges.items[entry].file_offset, LOAD,
			   LOAD_NAME + table->context->limits.name_bytes + 1, storage);
}

static char *read_name(struct jit_table *table, uint32_t entry)
{
	_cleanup_vec_ byte_vec storage = { 0 };
	struct cursor record = load_start(table, entry, &storage);
	if (field(table->state, record, LOAD_SIZE, 8) != table->index.ranges.items[entry].size ||
	    cursor_skip(&record, LOAD_NAME) < 0)
		return NULL;
	return cursor_dup(record);
}

static void add_lines(struct jit_table *table, uint32_t entry, struct code *code)
{
	struct jitdump *dump = table->state;
	_cleanup_vec_ byte_vec storage = { 0 };
	if (dump->lines_offsets.items[entry] == 0)
		return;
	struct cursor record = load_record(table, dump->lines_offsets.items[entry], LINES, MAX_RECORD_BYTES, &storage);
	struct catalog *catalog = &table->context->catalog;
	struct jitdump_lines lines = { record,
				       field(dump, record, LINES_COUNT, 8),
				       field(dump, record, LINES_ADDRESS, 8),
				       catalog_text(catalog, catalog->methods.items[code->method].first),
				       dump->is_swapped,
				       &dump->bias };
	if (cursor_skip(&lines.table, LINES_TABLE) == 0)
		jitdump_lines_add(catalog, &lines, table->index.ranges.items[entry].size, code);
}

static void check_bytes(struct jit_table *table, uint32_t entry, struct live_code *live)
{
	const struct range *range = &table->index.ranges.items[entry];
	struct code *code = live->code;
	_cleanup_vec_ byte_vec storage = { 0 }, recorded = { 0 };
	struct cursor record = load_start(table, entry, &storage);
	uint64_t record_size = field(table->state, record, RECORD_SIZE, 4);
	const char *name;
	/* The code is the end of the record, if it is there at all. */
	if (cursor_skip(&record, LOAD_NAME) < 0 || cursor_string(&record, &name) < 0 ||
	    record_size < LOAD_NAME + strlen(name) + 1 + range->size)
		return;
	vec_reserve(&recorded, code->size);
	if (jit_table_read(table, recorded.items, code->size,
			   range->file_offset + record_size - range->size + code->entry_distance) < code->size)
		return;
	if (live_code_compare(live, cursor_of(recorded.items, code->size)))
		code->detail = catalog_string(&table->context->catalog, "bytes as recorded");
}

static void clear(struct jit_table *table)
{
	_cleanup_free_ struct jitdump *dump = take_ptr(table->state);
	if (!dump)
		return;
	vec_free(&dump->lines_offsets);
	vec_free(&dump->entries);
}

const struct jit_format jitdump_format = { "jitdump", read_dump, read_name, clear, add_lines, check_bytes };
