/* A file in which a JIT compiler names its code, followed as it grows; `struct jit_format` is the parser for each kind.
 * The table holds only each entry's address range, file offset and time of arrival. Names, lines and bytes are read
 * from the file when an entry is first sampled. */
#pragma once

#include "daemon/resolver/runtimes/jit/range_index.h"
#include "daemon/resolver/runtimes/live_code.h"

/* The result of a lookup if one entry replaced another so close to the time asked about that it could be either. */
#define RANGE_IN_DOUBT (UINT32_MAX - 1)

struct jit_table;

struct jit_format {
	const char *noun;
	/* Reads what is new, up to the file's present size. */
	void (*read)(struct jit_table *table, const struct stat *status);
	/* The name of an entry, or NULL if the file no longer holds it. The caller frees it. */
	char *(*name)(struct jit_table *table, uint32_t entry);
	void (*clear)(struct jit_table *table);
	/* The rest may be NULL. */
	void (*add_lines)(struct jit_table *table, uint32_t entry, struct code *code);
	/* Compares the first copy of the code with what the file recorded, which stands in if there is no copy. */
	void (*check_bytes)(struct jit_table *table, uint32_t entry, struct live_code *live);
};

/* When the entries from first_entry up to the next arrival's appeared: after absent_until_ns, and no later than
 * present_since_ns. With timestamps the two are equal; without, they come from the polls and the file's mtime. */
struct arrival {
	uint32_t first_entry;
	uint64_t absent_until_ns, present_since_ns;
};

struct jit_table {
	const struct jit_format *format;
	void *state; /* the format's own */
	struct resolver_context *context;
	unsigned references;
	char *path;
	int fd;
	struct stat status; /* as of the last poll */
	uint64_t polled_ns;
	uint64_t not_before_ns; /* when the process started */
	int64_t clock_offset_ns;
	uint64_t consumed;   /* the file offset up to which it has been parsed */
	uint32_t generation; /* goes up when the file is rewritten, which invalidates every entry */
	uint32_t changes;    /* goes up whenever the file changes */
	bool has_timestamps, is_full;
	bool is_damaged; /* nothing past `consumed` can be read */
	struct range_index index;
	byte_vec pending; /* bytes that the writer has not flushed yet; see stdio_buffers.h */
	uint64_t pending_offset,
		pending_seen_ns; /* where in the file those bytes will go, and when they were looked for */
	VEC(struct arrival) arrivals;
};

/* Opens what an O_PATH descriptor stands for, if that is a regular file of the process's user or of root. Otherwise
 * it leaves a warning and returns NULL. */
struct jit_table *jit_table_open(const struct jit_format *format, struct process *process, const char *path,
				 int path_fd);
struct jit_table *jit_table_ref(struct jit_table *table);
void jit_table_unref(struct jit_table *table);

/* Reads what is new in the file, unless it has been polled since time_ns. */
void jit_table_poll(struct jit_table *table, uint64_t time_ns);

/* The entry below `limit` that covered an address at a time, or NO_RANGE or RANGE_IN_DOUBT. */
uint32_t jit_table_find(struct jit_table *table, uint64_t address, uint64_t time_ns, uint32_t limit);

/* The rest is for the formats. Adding an entry returns false, with a warning, at the limit on entries or on memory. */
bool jit_table_add(struct jit_table *table, uint64_t start, uint64_t size, uint64_t file_offset,
		   struct arrival arrival);
/* Drops every entry, so that the next poll reads the file from its start. */
void jit_table_restart(struct jit_table *table);

/* Reads from the file, and past its end from the pending bytes. Returns how much there was. */
size_t jit_table_read(const struct jit_table *table, void *buffer, size_t size, uint64_t offset);

/* The arrival of entries that are being read now, from a file with this status. */
struct arrival jit_table_arrival_now(const struct jit_table *table, const struct stat *status);
