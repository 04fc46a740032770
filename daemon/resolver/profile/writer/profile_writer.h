/* Writes a range of epochs, and the rows of the catalog that it reaches, as a compressed Profile message; see
 * proto/profile.proto. Of cold code it has only windows; see cold_code.h.
 *
 * A writer keeps the last profile that it wrote, and can extend it by later epochs. The counts, stacks and code that it
 * has are then not packed again: only the windows, locations, strings, epochs, processes, threads, warnings and totals
 * are. An extended profile says the same as one that is written at once, and keeps the same promises about cold code,
 * but it is larger. In a routine checkpoint, though, code may lack the lines and notes that it has gained since it was
 * written. */
#pragma once

#include "daemon/messages.h"
#include "daemon/resolver/profile/epochs.h"
#include "daemon/resolver/profile/tasks.h"

struct profile_source {
	struct catalog *catalog; /* it gains the texts that say which code was cut */
	const struct epochs *epochs;
	const process_label_vec *processes;
	const thread_vec *threads;
	const struct checkpoint_record *totals;
	const struct setup_record *setup;
};

struct profile_writer;

struct profile_writer *profile_writer_new(void);
void profile_writer_free(struct profile_writer *writer);
DEFINE_CLEANUP(struct profile_writer *, profile_writer_free)

/* Forgets the last profile. It must be called when the catalog has freed a row that the profile refers to, and when the
 * stacks have been renumbered. */
void profile_writer_reset(struct profile_writer *writer);

/* Writes a range, which may be empty, and lends the profile until the writer's next call. Its bucket 0 is the one
 * in which the range starts. */
struct cursor profile_writer_write(struct profile_writer *writer, const struct profile_source *source,
				   struct epoch_range range);

/* The same, but extends the last profile if that is large, was of the first epochs of this range, and still holds; and,
 * unless the checkpoint is a routine one, if the result is not much larger for it. */
struct cursor profile_writer_extend(struct profile_writer *writer, const struct profile_source *source,
				    struct epoch_range range);

/* About how much memory writing would take. */
uint64_t profile_writing_bytes(const struct catalog *catalog, const struct epochs *epochs, const thread_vec *threads,
			       size_t process_count, uint64_t argument_bytes);

/* Appends a compressed Profile that has nothing but the catalog, whole, and with every row under its id. */
void profile_write_catalog(struct catalog *catalog, byte_vec *out);
