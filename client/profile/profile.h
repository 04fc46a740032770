/* A saved profile, checked and presented as plain structs: every index is in range and every string is sanitized (valid
 * UTF-8 with no control characters), so that the rest of the client can use both without a check.
 *
 * proto/profile.proto specifies the file and the meaning of each field. Only format 1 is read. Files of older versions
 * lack the header's checksum and some fields, which then read as 0. */
#pragma once

#include "client/profile/containers.h"
#include "client/profile/profile_codes.h"
#include "client/profile/profile_time.h"
#include "common/bounds.h"
#include "common/cursor.h"
#include "common/log.h"
#include "common/profile_check.h"

/* An inline frame: a source line, and the frame of the call that was inlined to get there. */
struct profile_frame {
	uint32_t method;
	uint32_t file; /* string id */
	uint32_t line;
	int32_t bytecode_index; /* negative outside Java; see common/script_names.h */
	uint32_t parent;        /* 0 in the outermost frame, which is not inlined */
	uint32_t operation;     /* string id: the bytecode and its operand; 0 if unknown */
};

/* An address in a code. A caller's lies inside its call instruction. */
struct profile_location {
	uint32_t code, offset;
	uint32_t frame; /* the innermost inline frame, or 0 */
};

/* A stack is its innermost location and the stack of its caller. A parent has a lower id than its children. */
struct profile_stack {
	uint32_t location;
	uint32_t parent; /* 0 for the outermost */
};

/* The samples that share an epoch, time bucket, thread, event, stack and thread state. */
struct profile_count {
	uint32_t bucket, thread, event, stack, state;
	uint32_t java_state; /* string id; 0 if none */
	uint32_t epoch;
	uint64_t samples, weight;
};

struct profile_process {
	uint32_t pid;
	const char *name;
	const char *cgroup; /* "" if it is not known */
	uint32_t container; /* only if profile.has_containers */

	/* The rest is 0 unless profile.has_jobs. */
	const struct profile_process *parent; /* NULL if it is not in the profile. No chain of parents is a cycle */
	uint64_t start_ns, end_ns;            /* in this order, and within profile.time */
	bool has_ended;                       /* if not, end_ns is the end of the profile */
	Hotasm__Process__CommandLine command_line;
	struct cursor raw_arguments; /* not sanitized; for profile_process_arguments() only */
};

struct profile_thread {
	uint32_t process, tid;
	const char *name;
	const char *java_state; /* NULL except for a Java thread in a snapshot */
	uint64_t cpu_ns;
	const char *awaited, *virtual_thread; /* NULL unless known */
	uint32_t awaited_owner;               /* a thread's index plus 1, or 0 */
	bool has_allocated_bytes;
	uint64_t allocated_bytes;
	uint64_t allocation_ns;     /* the time over which they were counted */
	bool is_allocation_partial; /* they are only a lower bound */
	const char *kernel_name;    /* NULL unless `name` is the whole one that its runtime gave */
};

/* An event's name is in the trial's metadata, at the same index. */
struct profile_event {
	uint64_t lost;
	uint32_t precise; /* perf_event_attr.precise_ip */
	bool is_time;     /* its weights are nanoseconds */
};

/* An event of --count. It covers all the profile's threads and all its time, whatever a view selects. */
struct profile_counter {
	const char *name;
	uint64_t value;       /* scaled up by running_share, unless is_on_some_cores */
	double running_share; /* of the threads' CPU time, in which it counted. At 0 the value is unknown */
	uint32_t type;        /* with config: which event it is, in the numbers of perf_event_open(2) */
	uint64_t config;
	bool excludes_user, excludes_kernel; /* never for a clock, which counts both modes whatever it is told */
	bool is_time;                        /* its value is nanoseconds of CPU time */
	bool is_on_some_cores;               /* some kinds of core of a hybrid CPU do not have it */
};

struct profile_warning {
	const char *code, *message;
};

struct profile {
	Hotasm__Trial *trial;
	uint64_t elapsed_ns, bucket_ns; /* the first is from time.start_ns to time.end_ns */
	struct profile_time time;
	bool has_checkpoint; /* false if the daemon had stored no data yet, so that all the tables are empty */
	bool has_stacks;
	bool has_jobs;                           /* processes have their parents, times and command lines */
	bool has_containers;                     /* the trial is of the whole machine or of a cgroup */
	bool has_states;                         /* counts carry a thread state, as only the wall event's do */
	uint32_t program_path, program_build_id; /* string ids; 0 if unknown */

	size_t event_count;
	struct profile_event events[MAX_EVENTS];
	VEC(struct profile_counter) counters; /* empty without --count, or if the daemon withheld them */
	VEC(const char *) strings;
	VEC(const char *) method_names; /* with a signature where overloads need it */
	profile_code_vec codes;
	u32_vec target_names; /* the string ids of all that instructions refer to, each once */
	VEC(struct profile_process) processes;
	VEC(struct container) containers;
	VEC(struct profile_thread) threads;
	VEC(struct profile_warning) warnings;
	VEC(struct profile_warning) caveats; /* each message continues "N% of the samples " */

	/* The large tables stay in the message's columns, to save copying them. Read rows with the accessors below. */
	size_t frame_count, location_count, stack_count, count_rows;
	Hotasm__Profile *data; /* contents.message */
	struct contents contents;
	struct arena *arena;
};

/* Makes the bytes of a profile file from what the daemon sends. */
void profile_file_make(const Hotasm__Trial *trial, struct cursor compressed, byte_vec *ret);

/* Makes them from a packed Profile, at a level of Zstandard. */
void profile_file_compress(const Hotasm__Trial *trial, struct cursor packed, int level, byte_vec *ret);

/* Reads a file into an empty *ret, for profile_parse(). It stops after the first bytes if they are not a profile's, so
 * a device or an endless pipe costs nothing. Returns a negative errno: -EFBIG past MAX_PROFILE_BYTES. */
int profile_file_read(int fd, byte_vec *ret);

/* Reads the bytes of a profile file, which need not outlive the result. The message of a failure is
 * worded to follow "cannot read FILE: ". */
int profile_parse(struct cursor file, struct profile **ret, struct failure *failure);
void profile_free(struct profile *profile);
DEFINE_CLEANUP(struct profile *, profile_free)

static inline const char *profile_string(const struct profile *profile, uint32_t id)
{
	return profile->strings.items[id];
}

static inline const char *profile_method(const struct profile *profile, uint32_t id)
{
	return profile->method_names.items[id];
}

/* A method's name and signature as they were recorded. The signature is "" if it has none. */
static inline const char *profile_method_name(const struct profile *profile, uint32_t id)
{
	return profile_string(profile, profile->data->method_names[id]);
}

static inline const char *profile_method_signature(const struct profile *profile, uint32_t id)
{
	return profile_string(profile, profile->data->method_signatures[id]);
}

static inline const struct profile_code *profile_code(const struct profile *profile, size_t id)
{
	return &profile->codes.items[id];
}

static inline const struct profile_process *profile_process(const struct profile *profile, size_t id)
{
	return &profile->processes.items[id];
}

static inline const struct container *profile_container(const struct profile *profile, size_t id)
{
	return &profile->containers.items[id];
}

/* The phase is not PHASE_NONE. */
static inline const char *profile_phase_name(const struct profile *profile, uint32_t phase)
{
	return profile_string(profile, profile->time.phase_names.items[phase]);
}

static inline const struct profile_thread *profile_thread(const struct profile *profile, size_t id)
{
	return &profile->threads.items[id];
}

/* Id 0 stands for no frame, and gives no method, file or line. */
static inline struct profile_frame profile_frame(const struct profile *profile, uint32_t id)
{
	const Hotasm__Profile *data = profile->data;
	if (id == 0)
		return (struct profile_frame){ .bytecode_index = -1 };
	return (struct profile_frame){
		data->frame_methods[id], data->frame_files[id],
		data->frame_lines[id],   data->frame_bytecodes[id],
		data->frame_parents[id], data->n_frame_operations ? data->frame_operations[id] : 0
	};
}

static inline struct profile_location profile_location(const struct profile *profile, uint32_t id)
{
	const Hotasm__Profile *data = profile->data;
	return (struct profile_location){ data->location_codes[id], data->location_offsets[id],
					  data->location_frames[id] };
}

static inline struct profile_stack profile_stack(const struct profile *profile, uint32_t id)
{
	return (struct profile_stack){ profile->data->stack_locations[id], profile->data->stack_parents[id] };
}

__attribute__((always_inline)) static inline struct profile_count profile_count(const struct profile *profile,
										size_t row)
{
	const struct column *columns = profile->contents.counts;
	struct profile_count count = { .bucket = (uint32_t)column_at(&columns[COUNT_BUCKETS], row),
				       .thread = (uint32_t)column_at(&columns[COUNT_THREADS], row),
				       .event = (uint32_t)column_at(&columns[COUNT_EVENTS], row),
				       .stack = (uint32_t)column_at(&columns[COUNT_STACKS], row),
				       .samples = column_at(&columns[COUNT_SAMPLES], row),
				       .weight = column_at(&columns[COUNT_WEIGHTS], row) };
	if (profile->has_states)
		count.state = (uint32_t)column_at(&columns[COUNT_STATES], row);
	if (columns[COUNT_JAVA_STATES].count > 0)
		count.java_state = (uint32_t)column_at(&columns[COUNT_JAVA_STATES], row);
	if (columns[COUNT_EPOCHS].count > 0)
		count.epoch = (uint32_t)column_at(&columns[COUNT_EPOCHS], row);
	return count;
}

static inline const struct profile_code *profile_code_at(const struct profile *profile, uint32_t location)
{
	return profile_code(profile, profile->data->location_codes[location]);
}

/* The runtime's annotation of the instruction at an offset, such as a safepoint poll, or NULL. */
const char *profile_code_annotation(const struct profile *profile, const struct profile_code *code, uint32_t offset);

/* What the resolver knew of the operands of the instruction at an offset, joined by commas, or NULL. The caller frees
 * it. */
char *profile_code_operand_note(const struct profile *profile, const struct profile_code *code, uint32_t offset);

/* The name of a branch target or of data that the code refers to, by its distance from the code's start, or NULL. */
const char *profile_code_target_name(const struct profile *profile, const struct profile_code *code, int64_t offset);

typedef VEC(char *) argument_vec;

/* Appends the sanitized arguments of a process's command line, the program first; or none, if it is not known. */
void profile_process_arguments(const struct profile_process *process, argument_vec *ret);
void argument_vec_clear(argument_vec *arguments);

/* Takes the command lines out of profile->data, from which a file can then be made. */
void profile_omit_command_lines(struct profile *profile);

bool profile_has_warning(const struct profile *profile, const char *code);

/* These change a profile that is only to be shown: profile->data does not get what they add. The first two sanitize
 * their text. The last makes method_names anew, after a signature has changed. */
uint32_t profile_add_string(struct profile *profile, const char *text);
void profile_add_warning(struct profile *profile, const char *code, const char *format, ...) _printf_(3);
void profile_name_methods(struct profile *profile);

/* The word for a count's thread state, such as "sleeping". */
const char *profile_state_name(uint32_t state);

/* Whether the kernel or the JVM says that a count's thread was not running. */
bool profile_count_is_waiting(const struct profile *profile, const struct profile_count *count);
