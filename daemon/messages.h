/* What the service, a sampler and a resolver say to each other. All three come from one build, so these are plain
 * structs; the service holds the other two programs open, which keeps that true across an upgrade. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/bounds.h"
#include "common/log.h"
#include "common/os/proc.h"
#include "common/os/spawn.h"

/* Service to sampler: one packet each. */

enum {
	SAMPLER_FD_CONTROL = SPAWN_FIRST_FD,
	SAMPLER_FD_STORE, /* holds a lock, for which the next daemon waits */
	SAMPLER_FD_RESOLVER_PROGRAM,
	SAMPLER_FD_CALLER_PID_NAMESPACE,
	SAMPLER_FD_CALLER_USER_NAMESPACE,
	/* Two ends of a socket that the service holds but never reads. The first sampler to load the task iterator,
	 * which takes tens of milliseconds, leaves it there for the rest. */
	SAMPLER_FD_DESCRIPTOR_STORE_IN,
	SAMPLER_FD_DESCRIPTOR_STORE_OUT,
};

/* The sampler writes the second name and renames it to the first. */
#define PROFILE_NAME_FORMAT "%" PRIu64 ".profile"
#define PARTIAL_NAME_FORMAT "%" PRIu64 ".partial"

/* The values of these two are those of profile.proto. */
enum backend_choice {
	BACKEND_AUTO,
	BACKEND_PERF,
	BACKEND_BPF
};
enum trial_end {
	END_RUNNING,
	END_STOPPED,
	END_EXITED,
	END_DURATION,
	END_LIMIT,
	END_INTERRUPTED
};

enum kernel_setting {
	KERNEL_TIME,
	KERNEL_NAMES,
	KERNEL_OFF
};
enum memory_setting {
	READ_MEMORY_AUTO,
	READ_MEMORY_ON,
	READ_MEMORY_OFF
};

struct trial_limits {
	uint64_t trial_ns, frequency_hz, threads, processes, mappings;
	uint64_t resolver_bytes, jit_entries, name_bytes, profile_bytes, stack_bytes, frames;
	uint64_t kernel;      /* enum kernel_setting */
	uint64_t read_memory; /* enum memory_setting */
};

struct identity {
	uint32_t uid, gid, group_count;
	uint32_t groups[MAX_GROUPS];
};

struct event_spec {
	uint32_t type, precise;
	uint64_t config, config1;
	bool exclude_user, exclude_kernel, is_wall;
};

/* The first packet. */
struct trial_spec {
	uint64_t id;
	struct identity caller;
	bool is_caller_root;
	uint64_t caller_capabilities; /* in its user namespace, unless that is the daemon's */
	uint32_t caller_pid_level;    /* how far its pid namespace lies below the daemon's */
	uint32_t pid_count, tid_count, event_count;
	int32_t pids[MAX_TARGETS], tids[MAX_TARGETS];
	struct event_spec events[MAX_EVENTS];
	uint32_t frequency_hz; /* 0: the default; UINT32_MAX: the highest allowed */
	uint64_t period, delay_ns, duration_ns;
	enum backend_choice backend;
	uint32_t stack_bytes; /* 0: no stacks */
	bool include_children, from_exec, is_snapshot;
	struct trial_limits limits;
	uint64_t samples_per_second; /* until COMMAND_ALLOW says otherwise */
};

/* Every later packet. The end of the connection interrupts the trial. */
struct sampler_command {
	enum {
		COMMAND_CHECKPOINT,
		COMMAND_ALLOW,
		/* These end the trial. */
		COMMAND_STOP,
		COMMAND_INTERRUPT,
		COMMAND_LIMIT,
		COMMAND_CUT_SHORT, /* at a limit too, and without waiting for the resolver */
	} type;
	uint64_t samples_per_second; /* to allow */
	char detail[96];             /* of the limit */
};

/* What a trial uses now. */
enum resource {
	RESOURCE_THREADS,
	RESOURCE_HELD,    /* the memory, which counts here even while the trial is ending */
	RESOURCE_MEMORY,  /* bytes: the rings, and what the sampler and the resolver have written to */
	RESOURCE_STORAGE, /* bytes of the stored profile */
	RESOURCE_SAMPLES, /* a second */
	RESOURCE_COUNT
};

/* Sampler to service. */
struct status_message {
	enum {
		STATUS_REFUSED,
		STATUS_STARTED,
		STATUS_PROGRESS,
		STATUS_CHECKPOINT,
		STATUS_ENDED
	} type;
	enum backend_choice backend;
	enum trial_end end;
	bool default_is_cycles;
	int refused_event; /* the event that `detail` is about, or -1 */
	uint32_t frequency_hz;
	uint32_t commands_answered; /* how many COMMAND_CHECKPOINT the stored profile is newer than */
	uint64_t period, samples, elapsed_ns;
	uint64_t usage[RESOURCE_COUNT];
	char command[TASK_NAME_BYTES];
	struct failure detail;
};

/* Sampler to resolver: a stream of records in the order of their times, each a header and one of the structs below.
 * A record's descriptors arrive no later than it does. */

enum {
	RESOLVER_FD_RECORDS = SPAWN_FIRST_FD,
	RESOLVER_FD_PROFILE, /* a pipe for compressed profiles, each after its length as a u64 */
};

enum record_type {
	RECORD_SETUP,
	RECORD_BEGIN,
	RECORD_PROCESS,
	RECORD_MAPPING,
	RECORD_THREAD,
	RECORD_SAMPLE,
	RECORD_KERNEL_NAME,
	RECORD_WARNING,
	RECORD_CHECKPOINT,
	RECORD_PART,
};

struct record_header {
	uint32_t size; /* of what follows; a multiple of 8 */
	uint16_t type, fd_count;
};

/* The first record. Nothing else is read before the resolver has given up its privileges. It comes with an O_PATH
 * descriptor of the root directory of the processes that this resolver serves; the merger gets none. */
struct setup_record {
	struct identity target;
	struct trial_limits limits;
	uint32_t event_count;
	bool may_read_memory, has_stacks, has_states, is_snapshot;
	bool is_merger; /* it gets nothing but parts and checkpoints, and answers those with the sum of the parts */
};

/* Time 0 of the profile. */
struct begin_record {
	uint64_t time_ns;
};

enum process_fd {
	PROCESS_FD_ROOT,
	PROCESS_FD_MOUNTS,
	PROCESS_FD_MEMORY,
	PROCESS_FD_COUNT
};

/* Processes and threads are numbered from 1 by the sampler, which never uses a number twice. */
struct process_record {
	enum {
		PROCESS_FOUND,       /* its mappings follow */
		PROCESS_FORKED,      /* it has its parent's mappings */
		PROCESS_EXECED,      /* it has none */
		PROCESS_INVALIDATED, /* its mappings are in doubt; the present ones follow */
		PROCESS_RENAMED,
		PROCESS_ENDED,
	} change;
	uint32_t process, parent;
	uint32_t pid;       /* as the caller sees it, or 0 */
	uint32_t inner_pid; /* as it sees itself, or 0 */
	uint32_t uid;
	uint32_t fd_mask;        /* a bit for each enum process_fd that comes with the record, in that order */
	uint64_t time_ns;        /* when it started, forked or execed */
	int64_t clock_offset_ns; /* of its time namespace */
	char name[TASK_NAME_BYTES];
};

/* Followed by the path, with its NUL. It may come with a descriptor of the file, O_PATH or readable. */
struct mapping_record {
	uint32_t process;
	bool is_shared;
	bool is_executable; /* any other mapping only tells what file the next one may have been copied from */
	uint64_t start, end, file_offset, inode, time_ns;
};

/* Sent before a thread's first sample, and again when something about it changes. */
struct thread_record {
	uint32_t thread, process;
	uint32_t tid, inner_tid; /* as for a process */
	uint64_t cpu_ns;
	char name[TASK_NAME_BYTES];
};

enum sample_place {
	PLACE_USER,
	PLACE_KERNEL,
	PLACE_IN_DOUBT,
	PLACE_AS_BEFORE, /* the thread has not run since its last sample */
};

/* The values are those of profile.proto. */
enum thread_state {
	STATE_RUNNING,
	STATE_SLEEPING,
	STATE_DISK,
	STATE_STOPPED
};

/* By their numbers in DWARF. */
enum {
	REGISTER_AX = 0,
	REGISTER_BX = 3,
	REGISTER_BP = 6,
	REGISTER_SP = 7,
	REGISTER_13 = 13,
	REGISTER_PC = 16,
	REGISTER_COUNT
};
#define ALL_REGISTERS ((1U << REGISTER_COUNT) - 1)

struct registers {
	uint64_t values[REGISTER_COUNT];
	uint64_t known; /* a bit for each */
};

/* With stacks it is followed by the user-mode registers, and then by the stack from their stack pointer up. */
struct sample_record {
	uint32_t thread;
	uint16_t event;
	uint8_t place; /* enum sample_place */
	uint8_t state; /* enum thread_state */
	uint64_t time_ns, weight;
	uint64_t address; /* in the kernel: the number of a name, or 0 */
};

/* Followed by the name. Names are numbered from 1. */
struct kernel_name_record {
	uint64_t number;
};

/* Followed by the message. It replaces an earlier warning from the sampler with that code. */
struct warning_record {
	char code[32];
};

/* Asks for a profile. */
struct checkpoint_record {
	uint64_t elapsed_ns;
	struct {
		uint64_t lost;
		uint32_t precise;
		bool is_time;
	} events[MAX_EVENTS];
	bool is_last;
};

/* To the merger. It comes with a memfd that holds one resolver's compressed profile, and replaces an earlier part with
 * the same number. */
struct part_record {
	uint64_t number; /* from 0 */
};

/* Resolver to sampler: single bytes, back along the stream. */
enum resolver_signal {
	SIGNAL_WORKING = 'w', /* it is using the CPU, so it is slow rather than stuck */
	SIGNAL_NEW_CODE =
		'n', /* code that can change was just seen for the first time, so samples should come quickly */
	SIGNAL_MAPPING_LIMIT = 'p',
	SIGNAL_MEMORY_LIMIT = 'm', /* it has only enough memory left to write its profile */
};
