/* What the service, a sampler and a resolver say to each other. All three come from one build, so these are plain
 * structs; the service holds the other two programs open, which keeps that true across an upgrade. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/bounds.h"
#include "common/log.h"
#include "common/os/proc.h"
#include "common/os/spawn.h"
#include "daemon/capture.h"
#include "isa/registers.h"

/* Service to sampler: one packet each. */

enum {
	SAMPLER_FD_CONTROL = SPAWN_FIRST_FD,
	SAMPLER_FD_STORE, /* the state directory. It carries a lock, so a new daemon waits until old samplers are gone
			   */
	SAMPLER_FD_RESOLVER_PROGRAM,
	SAMPLER_FD_CALLER_PID_NAMESPACE,
	SAMPLER_FD_CALLER_USER_NAMESPACE,
	/* The descriptor store: a socket pair that the service never reads. The first sampler to load the task
	 * iterator, which takes tens of milliseconds, leaves it there for the rest. */
	SAMPLER_FD_DESCRIPTOR_STORE_IN,
	SAMPLER_FD_DESCRIPTOR_STORE_OUT,
};

/* These two enums have the values of Backend and End in profile.proto. */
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

/* The first packet from the service: all that a sampler needs to know to start its trial. */
struct trial_spec {
	uint64_t id;
	struct identity caller;
	bool is_caller_root;
	uint64_t caller_capabilities; /* in its user namespace, unless that is the daemon's */
	uint32_t caller_pid_level;    /* how far its pid namespace lies below the daemon's */
	uint32_t pid_count, tid_count, event_count;
	int32_t pids[MAX_TARGETS], tids[MAX_TARGETS];
	bool is_system_wide; /* in place of pids: every process, or those of the cgroup with this id if it is not 0 */
	uint64_t cgroup_id;
	struct event_spec events[MAX_EVENTS];
	uint32_t counted_event_count;
	struct event_spec counted_events[MAX_COUNTED_EVENTS];
	uint32_t frequency_hz; /* 0: the default; UINT32_MAX: the highest allowed */
	uint64_t period, delay_ns, duration_ns;
	uint64_t keep_ns; /* 0: all. Otherwise limits.trial_ns is that of "keep-trial-length" */
	bool is_transient;
	bool is_daemon_private;
	enum backend_choice backend;
	uint32_t stack_bytes; /* 0: no stacks */
	bool include_children, from_exec, is_snapshot, with_command_lines, keeps_whole_code, omits_instructions;
	bool is_paused; /* at the start */
	struct trial_limits limits;
	uint64_t samples_per_second; /* until COMMAND_ALLOW says otherwise */
};

/* Every later packet from the service. If the service closes the connection, the trial ends as interrupted. */
struct sampler_command {
	enum {
		COMMAND_CHECKPOINT,
		COMMAND_RANGE, /* sent only once the one before has had its STATUS_RANGE */
		COMMAND_ALLOW,
		/* A running trial answers each of these three with a STATUS_SWITCHED. */
		COMMAND_PAUSE,
		COMMAND_RESUME,
		COMMAND_MARK,
		/* These end the trial. */
		COMMAND_STOP,
		COMMAND_INTERRUPT,
		COMMAND_LIMIT,
		COMMAND_CUT_SHORT, /* as COMMAND_LIMIT, but without waiting for a last profile */
	} type;
	uint64_t samples_per_second; /* for COMMAND_ALLOW */
	char detail[96];             /* which limit was reached, or for COMMAND_MARK the phase's name */
	uint64_t since_ns;           /* for COMMAND_RANGE */
};

/* What a trial is using, which the service holds against the quotas. */
enum resource {
	RESOURCE_THREADS,
	RESOURCE_HELD,    /* the same bytes as RESOURCE_MEMORY, but counted until the sampler has exited */
	RESOURCE_MEMORY,  /* bytes: the rings, and what the sampler and the resolver have written to */
	RESOURCE_STORAGE, /* bytes of the stored profile */
	RESOURCE_SAMPLES, /* per second */
	RESOURCE_COUNT
};

/* Sampler to service: whether the trial has started, how it is going, and how it ended. */
struct status_message {
	enum {
		STATUS_REFUSED,
		STATUS_STARTED,
		STATUS_PROGRESS,
		STATUS_CHECKPOINT,
		STATUS_SWITCHED, /* `detail` is empty, or says why the command was refused */
		STATUS_RANGE,
		STATUS_ENDED
	} type;
	enum backend_choice backend;
	enum trial_end end;
	bool default_is_cycles, is_paused;
	int refused_event;         /* the event that `detail` is about, or -1 */
	int refused_counted_event; /* likewise */
	uint32_t frequency_hz;
	uint32_t commands_answered; /* how many COMMAND_CHECKPOINT the stored profile is newer than */
	uint64_t period, samples, elapsed_ns, paused_ns;
	uint64_t kept_from_ns; /* where the stored profile starts */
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
	RECORD_STACK_AREA,
	RECORD_SHARED_SAMPLE,
	RECORD_BOUNDARY,
	RECORD_CGROUP,
	RECORD_CUT,
	RECORD_ROLL_CALL, /* it has no body, and is answered with SIGNAL_CAUGHT_UP */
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
	bool may_read_memory, has_stacks, has_states, is_snapshot, keeps_whole_code, omits_instructions;
	bool is_system_wide, drops_epochs;
	bool is_merger; /* it gets only parts, boundaries, cuts and checkpoints, and answers with the sum of the parts
			 */
};

/* The moment from which the profile counts its time. */
struct begin_record {
	uint64_t time_ns;
};

/* Ends the open epoch, and says what holds from then on. It comes after the samples from before it. Its times count
 * from the begin_record's. */
struct boundary_record {
	uint64_t time_ns;   /* with the pauses */
	uint64_t paused_ns; /* of all the pauses before then */
	bool is_paused;
	bool is_first; /* the receiver started after it, and has nothing from before */
	bool is_mark;  /* or a pause: it counts towards MAX_MARKS */
	char phase[MAX_PHASE_NAME_BYTES + 1];
};

/* Makes the latest boundary a cut (see sampler/window.h), and says what may go. Its times are as in a boundary_record.
 */
struct cut_record {
	uint64_t time_ns;
	uint64_t keep_from_ns;      /* the cut at which the window now starts */
	uint64_t undone_ns;         /* an earlier cut, whose two epochs become one; or 0 */
	uint64_t collect_before_ns; /* unless 0, a collection is due, for the tasks that had ended by then */
};

enum process_fd {
	PROCESS_FD_ROOT,
	PROCESS_FD_MOUNTS,
	PROCESS_FD_MEMORY,
	PROCESS_FD_COUNT
};

/* The values are those of Process.CommandLine in profile.proto. */
enum command_line_state {
	COMMAND_LINE_UNKNOWN,
	COMMAND_LINE_WHOLE,
	COMMAND_LINE_CUT,
	COMMAND_LINE_OMITTED,
	COMMAND_LINE_FORBIDDEN,
	COMMAND_LINE_DENIED,
	COMMAND_LINE_NO_ROOM,
};

/* What stays with a process from its fork to its end, across execs and resolvers. */
struct job_record {
	uint64_t id, parent_id; /* they count up from 1 for the whole trial */
	uint32_t revision;      /* counts the process's records */
	enum command_line_state command_line;
	uint64_t start_ns, end_ns; /* less the pauses before them; end_ns is 0 while it lives */
};

/* A process has appeared, changed or ended. Pids get reused, so records refer to processes and threads by numbers that
 * the sampler counts up from 1 for each resolver. */
struct process_record {
	enum {
		PROCESS_FOUND,       /* its mappings follow */
		PROCESS_FORKED,      /* it has its parent's mappings */
		PROCESS_EXECED,      /* it has none */
		PROCESS_INVALIDATED, /* its mappings are in doubt; the present ones follow */
		PROCESS_RENAMED,
		PROCESS_ENDED,
		PROCESS_DESCRIBED, /* only job.command_line has changed; argument_bytes of it follow */
	} change;
	uint64_t process, parent;
	uint32_t pid;       /* as the caller sees it, or 0 */
	uint32_t inner_pid; /* as it sees itself, or 0 */
	uint32_t uid;
	uint32_t fd_mask;        /* a bit for each enum process_fd that comes with the record, in that order */
	uint64_t time_ns;        /* when it started, forked or execed */
	int64_t clock_offset_ns; /* of its time namespace */
	char name[TASK_NAME_BYTES];
	struct job_record job;
	uint64_t argument_bytes;

	/* Only in a system-wide trial. */
	bool is_kernel_thread;
	bool is_presumed;    /* its program ended uninspected, so the uid and the root directory are earlier ones */
	bool can_change_uid; /* so a presumed uid may be wrong */
};

/* In a system-wide trial, the cgroup in which a process has been sampled. Its path follows, with its NUL. */
struct cgroup_record {
	uint64_t process;
};

/* A range of a process's memory. The file's path follows, with its NUL. It may come with a descriptor of the file,
 * O_PATH or readable. */
struct mapping_record {
	uint64_t process;
	bool is_shared, is_writable;
	bool is_executable; /* if not, it only names the file from which the next mapping's code may be a copy */
	uint64_t start, end, file_offset, inode, time_ns;
};

/* Sent before a thread's first sample, and again when something about it changes. */
struct thread_record {
	uint64_t thread, process;
	uint32_t tid, inner_tid; /* as the caller sees it, and as it sees itself; or 0 */
	uint64_t cpu_ns;
	char name[TASK_NAME_BYTES];
	bool is_young;  /* it was born during the trial */
	bool has_ended; /* no later record names this thread. Its process may have ended earlier */
};

enum sample_place {
	PLACE_USER,
	PLACE_KERNEL,
	PLACE_IN_DOUBT,
	PLACE_AS_BEFORE, /* the thread has not run since its last sample */
};

/* What the wall event found a thread doing. The values are those of count_states in profile.proto. */
enum thread_state {
	STATE_RUNNING,
	STATE_SLEEPING,
	STATE_DISK,
	STATE_STOPPED
};

/* One sample. In a trial with stacks, a struct stack_record (stack_record.h) follows. */
struct sample_record {
	uint64_t thread;
	uint16_t event;
	uint8_t place; /* enum sample_place */
	uint8_t state; /* enum thread_state */
	uint64_t time_ns, weight;
	uint64_t address; /* for PLACE_KERNEL, instead the number of a kernel_name_record, or 0 */
};

/* RECORD_STACK_AREA has no body, and comes with these memfds. See sampler/resolvers/stack_area.h. */
enum stack_area_fd {
	STACK_AREA_FD_SAMPLES, /* of MAX_QUEUED_STACK_BYTES, which the resolver can only read */
	STACK_AREA_FD_HANDLED, /* a u64, in which the resolver counts the shared samples that it is done with */
	STACK_AREA_FD_COUNT
};

/* Stands for a RECORD_SAMPLE whose body lies in the stack area. */
struct shared_sample_record {
	uint32_t offset, size;
};

/* Gives a kernel function's name a number, so that no kernel address leaves the sampler. The name follows. Numbers
 * count up from 1. */
struct kernel_name_record {
	uint64_t number;
};

/* A warning for the profile's reader. Its message follows, and replaces that of an earlier warning with this code. */
struct warning_record {
	char code[32];
};

/* The total of a counted event. The fields are those of Counter in profile.proto. */
struct event_tally {
	uint64_t count, enabled_ns, running_ns, config;
	uint32_t type;
	bool excludes_user, excludes_kernel, is_time, is_on_some_cores;
};

/* Asks the resolver for a profile of all that it has got so far, and gives the totals that only the sampler knows. */
struct checkpoint_record {
	uint64_t elapsed_ns; /* from since_ns on, as all the totals are, and without the pauses */
	struct {
		uint64_t lost;
		uint32_t precise;
		bool is_time;
	} events[MAX_EVENTS];
	bool is_last;
	bool is_part;    /* the profile goes to the merger */
	bool is_routine; /* nobody asked for it, so it is read only if the trial is cut short */
	uint32_t tally_count;
	struct event_tally tallies[MAX_COUNTED_EVENTS];
	uint64_t time_ns;        /* at which the profile ends, as in a boundary_record */
	uint64_t origin_unix_ns; /* see Profile */
	uint64_t since_ns;       /* the cut at which it starts */
	bool is_range;           /* it is no checkpoint to be stored, and comes right after the cut at its end */
};

/* To the merger. It comes with a memfd that holds one resolver's compressed profile, and replaces an earlier part with
 * the same number. */
struct part_record {
	uint64_t number;   /* from 0 */
	uint64_t ended_ns; /* of a resolver's last part, a time of the trial after all its samples; else 0 */
};

/* Resolver to sampler: single bytes but for a plan, back along the stream. */
enum resolver_signal {
	SIGNAL_WORKING = 'w', /* it is using the CPU, so it is slow rather than stuck */
	SIGNAL_NEW_CODE =
		'n', /* code that can change was just seen for the first time, so samples should come quickly */
	SIGNAL_MAPPING_LIMIT = 'p',
	SIGNAL_MEMORY_LIMIT = 'm', /* it has only enough memory left to write its profile */
	SIGNAL_PLAN = 'c',         /* a struct plan_message follows */
	SIGNAL_CAUGHT_UP = 'u',    /* it has sent the plans for all the records before a RECORD_ROLL_CALL */
};

/* Asks for a process's frames; see capture.h. */
struct plan_message {
	uint64_t process;
	uint64_t revision; /* of the last job_record that the resolver had of it, which tells one program from the next
			    */
	struct capture_plan plan;
};
