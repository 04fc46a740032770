/* Writes the catalog and the counts as a compressed Profile message; see proto/profile.proto. */
#pragma once

#include "daemon/messages.h"
#include "daemon/resolver/profile/counts.h"
#include "daemon/resolver/profile/tasks.h"

/* About how much memory profile_write() would take. */
uint64_t profile_writing_bytes(const struct catalog *catalog, const struct counts *counts, const thread_vec *threads,
			       size_t process_count, uint64_t argument_bytes);

/* Appends the compressed Profile to `out`. It has only the strings, methods and inline frames that it refers to, and
 * only windows of cold code; see cold_code.h. */
void profile_write(struct catalog *catalog, const struct counts *counts, const process_label_vec *processes,
		   const thread_vec *threads, const struct checkpoint_record *totals, const struct setup_record *setup,
		   byte_vec *out);

/* Appends a compressed Profile that has nothing but the catalog, whole, and with every row under its id. */
void profile_write_catalog(struct catalog *catalog, byte_vec *out);
