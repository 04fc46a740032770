#include "daemon/resolver/runtimes/jit/jitdump.h"

#include "common/os/clock.h"
#include "daemon/resolver/runtimes/jit/stdio_buffers.h"

#define MAGIC 0x4a695444
#define V8_PADDING 0xdeadbeef /* what V8 writes in the header's pad1 field */
#define JITDUMP_FLAGS_ARCH_TIMESTAMP 1
#define BUFFER_BYTES (256 * KIB)
#define MAX_RECORD_BYTES (64 * MIB)
#define MAX_EARLIER_RECORDS 32 /* for one address, that precedes_its_code() reads */
#define LEAST_TELLING_BYTES 12 /* fewer can be equal by chance, as prologues are */

enum {
	JIT_CODE_LOAD,
	JIT_CODE_MOVE,
	JIT_CODE_DEBUG_INFO
};

/* The byte offsets of fields: in the file's header, in the prefix of every record, and in each kind of record. */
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
	DEBUG_INFO_ADDRESS = 16,
	DEBUG_INFO_COUNT = 24,
	DEBUG_INFO_ENTRIES = 32
};

struct jitdump {
	bool is_swapped;
	int bias;                             /* see struct jitdump_lines */
	uint64_t lines_address, lines_offset; /* of the last debug info record; its load record follows it */
	u32_vec lines_offsets;                /* for each entry, the file offset of its debug info record, or 0 */
	u32_vec entries;                      /* for each code_index, its entry's number plus 1; for move records */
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

/* Reads the field of `width` bytes at an offset in a record. Returns 0 if it lies outside the record. */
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
	table->is_damaged = field(dump, header, 0, 4) != MAGIC || size < HEADER_BYTES || size > KIB;
	if (table->is_damaged)
		warn(table, "does not begin as one should, so it was not read.");
	dump->bias = field(dump, header, HEADER_PADDING, 4) == V8_PADDING || strstr(table->path, "llvm-IR-jit-")
			     ? OLD_ELF_HEADER_BYTES
			     : -1;
	table->has_timestamps = !(field(dump, header, HEADER_FLAGS, 8) & JITDUMP_FLAGS_ARCH_TIMESTAMP);
	table->consumed = MAX(table->consumed, table->is_damaged ? 0 : size);
	return true;
}

static struct arrival arrival_of(struct jit_table *table, struct cursor record, struct arrival now)
{
	uint64_t time_ns = field(table->state, record, RECORD_TIME, 8) - (uint64_t)table->clock_offset_ns;
	if (table->has_timestamps && (time_ns + NS_PER_S < table->not_before_ns || time_ns > now_ns())) {
		table->has_timestamps = false;
		warn(table, "has times that are not of CLOCK_MONOTONIC, so its records count in the order in which "
			    "they appear.");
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
	/* code_index counts up from 0 or 1, with gaps only for code of size 0. A far larger one is ignored, so that it
	 * cannot make the array huge. */
	if (index < 2 * dump->lines_offsets.count + KIB)
		*vec_at(&dump->entries, index) = (uint32_t)dump->lines_offsets.count;
}

/* `record` may be cut short at the end of the read buffer, but never before MOVE_BYTES, which covers every field that
 * is read here. */
static void take_record(struct jit_table *table, struct cursor record, struct arrival now)
{
	struct jitdump *dump = table->state;
	uint64_t kind = field(dump, record, RECORD_KIND, 4), moved = field(dump, record, MOVE_INDEX, 8);
	if (kind == JIT_CODE_DEBUG_INFO) {
		dump->lines_address = field(dump, record, DEBUG_INFO_ADDRESS, 8);
		dump->lines_offset = table->consumed;
	} else if (kind == JIT_CODE_LOAD && record.left > LOAD_NAME &&
		   field(dump, record, LOAD_SIZE, 8) <= UINT32_MAX) {
		struct range range = { field(dump, record, LOAD_ADDRESS, 8),
				       (uint32_t)field(dump, record, LOAD_SIZE, 8), (uint32_t)table->consumed };
		add_entry(table, range, range.start == dump->lines_address ? (uint32_t)dump->lines_offset : 0,
			  field(dump, record, LOAD_INDEX, 8), arrival_of(table, record, now));
		dump->lines_address = 0;
	} else if (kind == JIT_CODE_MOVE && record.left >= MOVE_BYTES && moved < dump->entries.count &&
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
	if (table->consumed >= file_size)
		return false;
	size_t got = jit_table_read(table, buffer, MIN(BUFFER_BYTES, file_size - table->consumed), table->consumed);
	struct cursor input = cursor_of(buffer, got), record;
	uint64_t before = table->consumed;
	while (input.left >= RECORD_PREFIX_BYTES && !table->is_full) {
		uint64_t size = field(dump, input, RECORD_SIZE, 4);
		table->is_damaged = size < RECORD_PREFIX_BYTES || size > MAX_RECORD_BYTES;
		if (table->is_damaged) {
			warn(table, "is damaged, so only the records before the damage were read.");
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
	if (!table->state && !read_header(table))
		return;
	if (table->is_damaged)
		return;
	struct arrival now = jit_table_arrival_now(table, status);
	_cleanup_free_ uint8_t *buffer = xreallocarray(NULL, MIN(BUFFER_BYTES, (uint64_t)status->st_size), 1);
	while (read_some(table, buffer, (uint64_t)status->st_size, now))
		continue;
}

/* Whether the pending bytes belong to this file, and not to another stream: whole records with plausible timestamps
 * must lead from the parsed part exactly to their end. */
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
	struct jit_table *table = context, candidate = *table;
	struct stat status;
	candidate.pending = *pending;
	candidate.pending_offset = (uint64_t)table->status.st_size;
	/* If the file has grown since the last poll, the writer has flushed, and its buffer no longer starts at
	 * pending_offset. */
	if (fstat(table->fd, &status) < 0 || status.st_size != table->status.st_size || !continues_the_file(&candidate))
		return false;
	vec_free(&table->pending);
	table->pending = candidate.pending;
	table->pending_offset = candidate.pending_offset;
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

/* Reads at most max_bytes of the record at a file offset into `storage`. The result is empty if no record of that kind
 * is there. */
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
	return load_record(table, table->index.ranges.items[entry].file_offset, JIT_CODE_LOAD,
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
	struct cursor record =
		load_record(table, dump->lines_offsets.items[entry], JIT_CODE_DEBUG_INFO, MAX_RECORD_BYTES, &storage);
	struct catalog *catalog = &table->context->catalog;
	struct jitdump_lines lines = { record,
				       field(dump, record, DEBUG_INFO_COUNT, 8),
				       field(dump, record, DEBUG_INFO_ADDRESS, 8),
				       catalog_text(catalog, catalog->methods.items[code->method].first),
				       dump->is_swapped,
				       &dump->bias };
	if (cursor_skip(&lines.table, DEBUG_INFO_ENTRIES) == 0)
		jitdump_lines_add(catalog, &lines, table->index.ranges.items[entry].size, code);
}

/* Reads what an entry recorded for `size` bytes at an address, which it must cover. The result is empty if the record
 * has no bytes: they are the last part of a load record, but some producers leave them out. */
static struct cursor recorded_bytes(const struct jit_table *table, uint32_t entry, uint64_t address, size_t size,
				    byte_vec *storage)
{
	const struct range *range = &table->index.ranges.items[entry];
	struct cursor record = load_start(table, entry, storage), none = { 0 };
	uint64_t record_size = field(table->state, record, RECORD_SIZE, 4);
	const char *name;
	if (cursor_skip(&record, LOAD_NAME) < 0 || cursor_string(&record, &name) < 0 ||
	    record_size < LOAD_NAME + strlen(name) + 1 + range->size)
		return none;
	uint64_t offset = range->file_offset + record_size - range->size + (address - range->start);
	vec_reserve(storage, size);
	return jit_table_read(table, storage->items, size, offset) < size ? none : cursor_of(storage->items, size);
}

static bool have_one_name(struct jit_table *table, uint32_t first, uint32_t second)
{
	_cleanup_free_ char *first_name = read_name(table, first), *second_name = read_name(table, second);
	return first_name && second_name && streq(first_name, second_name);
}

/* Whether a record was written before its code was in place, and so holds what the memory held earlier. Julia does
 * that. Fresh memory then gives a blank record. Reused memory gives the bytes of an earlier function, which shows in
 * the earlier records for the address: one of them is blank, or has these very bytes under another name. */
static bool precedes_its_code(struct jit_table *table, uint32_t entry, uint64_t address, struct cursor recorded)
{
	if (live_code_is_blank(recorded))
		return true;
	_cleanup_vec_ byte_vec storage = { 0 };
	uint32_t older = entry;
	for (unsigned i = 0; i < MAX_EARLIER_RECORDS; i++) {
		older = range_index_find(&table->index, address, older);
		if (older == NO_RANGE)
			return false;
		const struct range *range = &table->index.ranges.items[older];
		size_t shared = MIN(recorded.left, range->start + range->size - address);
		struct cursor earlier = recorded_bytes(table, older, address, shared, &storage);
		if (earlier.left == 0 || earlier.left < MIN(recorded.left, LEAST_TELLING_BYTES))
			continue;
		/* Only a whole function that is blank tells: the end of one may be padding. */
		if (live_code_is_blank(earlier) && range->start == address)
			return true;
		if (memcmp(earlier.at, recorded.at, earlier.left) == 0 && !have_one_name(table, older, entry))
			return true;
	}
	return false;
}

static void check_bytes(struct jit_table *table, uint32_t entry, struct live_code *live)
{
	struct code *code = live->code;
	_cleanup_vec_ byte_vec storage = { 0 };
	struct cursor recorded = recorded_bytes(table, entry, code->address, code->size, &storage);
	bool is_equal = recorded.left > 0 && code->data.count >= recorded.left &&
			memcmp(code->data.items, recorded.at, recorded.left) == 0;
	if (is_equal || precedes_its_code(table, entry, code->address, recorded))
		return;
	if (live_code_compare(live, recorded))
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
