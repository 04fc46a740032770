/* The interface between the resolver and the runtimes. A runtime is one way in which code gets into a process, such as
 * ELF files or a JVM's code cache, and knows how to name that code, copy it and unwind its frames. Each has a folder
 * here and a row in runtime_table.c. The runtimes_*() functions call them all, in the order of that table. */
#pragma once

#include "daemon/resolver/process/process.h"
#include "daemon/resolver/profile/tasks.h"

#define NO_LOCATION UINT32_MAX

struct unwind; /* in unwind.h */

enum unwind_step {
	UNWIND_NOT_MINE, /* the frame belongs to another runtime, and nothing was changed */
	UNWIND_CALLER,   /* the registers are now the caller's */
	UNWIND_ROOT,     /* the frame is the thread's outermost */
	UNWIND_STUCK,    /* the caller cannot be found, so the stack is shown as truncated */
};

/* An address to resolve, as it was at time_ns. The process may have changed the code since. */
struct lookup {
	struct process *process;
	const struct mapping *mapping; /* that holds the address; never NULL in a call to a runtime */
	uint64_t address, time_ns;
	bool is_caller; /* the address lies inside a call instruction, so it needs a name and a line but no bytes */
};

enum watch_moment {
	WATCH_BEGIN,      /* the trial begins; a process that starts later gets no such call */
	WATCH_PAUSE,      /* a process that starts during the pause gets no such call, but the next */
	WATCH_RESUME,     /* the pause has ended */
	WATCH_CHECKPOINT, /* a trial's profile is about to be written */
	WATCH_END,        /* the process has exited or called exec, so its memory may be gone */
	WATCH_COLLECTED,  /* the rows of threads that ended long ago have been freed */
	WATCH_SNAPSHOT,   /* a snapshot is about to be written; it gets none of the other calls */
};

/* A sample of a trial, once its stack has been resolved. */
struct thread_sample {
	struct thread *thread;
	uint64_t time_ns;
	const u32_vec *locations; /* innermost first; NULL if the thread has not run since its last sample */
	bool has_state;           /* only the wall event's samples do */
	enum thread_state state;
};

/* Any member may be NULL. */
struct runtime {
	/* Adds the address's code to the catalog and returns its location, or NO_LOCATION if it is another runtime's.
	 */
	uint32_t (*locate)(const struct lookup *lookup);
	/* The name of a branch target, for the caller to free, or NULL. */
	char *(*name)(const struct lookup *lookup);
	/* Adds the current frame, whose code lies in `mapping`, to the stack and steps to its caller. It may save the
	 * next stack the search, with unwind_remember_step(). */
	enum unwind_step (*unwind)(struct unwind *unwind, const struct mapping *mapping);
	/* Does the same by a step that it has remembered. If the code may have changed in a way that the process's
	 * `code_version` does not show, it returns UNWIND_NOT_MINE, and the frame is looked up afresh. */
	enum unwind_step (*repeat_step)(struct unwind *unwind, struct cached_step *step);
	/* Adds an interpreter's frames to a stack that has been walked, and ends in the [truncated] marker unless it
	 * `is_whole`. */
	void (*interleave)(struct unwind *unwind, bool is_whole);

	/* The process has a new executable mapping. */
	void (*notice_mapping)(struct process *process, const struct mapping *mapping);
	/* The child has just been forked, and has a copy of its parent's mappings. */
	void (*inherit)(struct process *child, struct process *parent);
	/* Last chance to name code that was sampled earlier: a profile is about to be written, or forget() follows. */
	void (*flush)(struct process *process);
	/* The process has called exec or has exited. Frees the runtime's state for it and sets that to NULL. */
	void (*forget)(struct process *process);
	/* The catalog is being collected. A runtime whose state holds anything of it must mark or drop that; see
	 * profile/marks.h. The codes and locations that have samples are marked already. */
	void (*collect)(struct process *process, struct marks *marks);

	/* Does one small step of work that need not hold up samples, such as reading DWARF. False if there was none. */
	bool (*work)(struct resolver_context *context);

	/* A snapshot's samples all come at once. This reads what they will need while the sampler is taking them. */
	void (*prepare_snapshot)(struct process *process);
	/* Sets what the runtime knows of a process's threads. `threads` holds those of the whole trial that have been
	 * announced so far, which may be only those with samples; the process's own have its `number`. begin_ns is the
	 * trial's, or for a pause and a resumption their own time. */
	void (*watch_threads)(struct process *process, thread_vec *threads, enum watch_moment moment,
			      uint64_t begin_ns);
	/* Updates what the runtime knows of a sample's thread. Returns the state that the runtime gives the sample, as
	 * a string of the catalog, or 0. */
	uint32_t (*follow_thread)(struct process *process, const struct thread_sample *sample);

	/* A sentence on how code of this runtime that it could not name can get names, or NULL if there is no such
	 * code. */
	const char *(*advise)(struct process *process);
};

/* Where a runtime keeps its own state for a process. The pointer there is NULL until the runtime sets it. */
static inline void **runtime_state(struct process *process, const struct runtime *runtime)
{
	size_t row = 0;
	while (process->context->runtimes[row] != runtime)
		row++;
	return &process->runtime_states[row];
}

#define runtimes_foreach(runtime, context) \
	for (const struct runtime *const *row_ = (context)->runtimes, *runtime = *row_; runtime; runtime = *++row_)

/* Always gives a location: if no runtime knows the address, a placeholder whose caveat says why. */
uint32_t runtimes_locate(struct process *process, uint64_t address, uint64_t time_ns, bool is_caller);

/* The placeholder for a sample whose mapping is not known. */
uint32_t runtimes_unmapped(struct catalog *catalog);

/* Each of these calls the member of the same name in `struct runtime`. Those that return something stop at the
 * first runtime that has a result, and runtimes_forget() flushes first. */
char *runtimes_name(struct process *process, uint64_t address, uint64_t time_ns);
void runtimes_notice_mapping(struct process *process, const struct mapping *mapping);
void runtimes_inherit(struct process *child, struct process *parent);
void runtimes_flush(struct process *process);
void runtimes_forget(struct process *process);
void runtimes_collect(struct process *process, struct marks *marks);
bool runtimes_work(struct resolver_context *context);
void runtimes_prepare_snapshot(struct process *process);
void runtimes_watch_threads(struct process *process, thread_vec *threads, enum watch_moment moment, uint64_t begin_ns);
uint32_t runtimes_follow_thread(struct process *process, const struct thread_sample *sample);

/* Formats a branch target as "name" or "name+0x1c". It frees `name`. */
char *name_with_offset(char *name, uint64_t offset);
