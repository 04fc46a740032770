/* The CPython interpreter in a process: which file holds it, which version it is, and which native code is its own. */
#pragma once

#include "daemon/resolver/process/process.h"
#include "daemon/resolver/runtimes/python/layout.h"

#define PYTHON_EVAL_LOOP "_PyEval_EvalFrameDefault"

struct python_interpreter {
	const struct python_layout *layout; /* NULL if this version or build cannot be read */
	struct capture_plan plan;
	bool awaits_glibc; /* the plan lacks the part that depends on it */
	uint32_t version;  /* as PY_VERSION_HEX, with no more than the minor before 3.11; 0 before 3.9 */
	uint32_t path;     /* of its file; a string of the catalog */
	bool is_embedded;  /* that file is another program's, with code of its own */
	bool is_confirmed; /* see python_interpreter_confirm() */
	uint64_t text_address, code_type_address;
	struct address_range static_data;  /* objects there, such as those of frozen modules, are never freed */
	struct vaddr_range cold_eval_loop; /* the part that the compiler has moved away, if it has no symbol */
};

/* Whether a file is called what CPython's program and library are. */
bool python_interpreter_has_usual_name(const char *path);

/* Looks for CPython in a mapping's file. It reads only the file, since the process may not have loaded the rest of it
 * yet. Returns false if there is none. One that cannot be read gets a warning. */
bool python_interpreter_find(struct process *process, const struct mapping *mapping, struct python_interpreter *ret);

/* Compares the layout with how the running interpreter describes its code objects, which must be done before a frame is
 * trusted. Returns false if they cannot be read now. If they differ, it also warns and drops the layout. */
bool python_interpreter_confirm(struct python_interpreter *interpreter, struct process *process);

/* Whether native code is the eval loop, which runs bytecode. */
bool python_interpreter_is_eval_loop(const struct python_interpreter *interpreter, const struct catalog *catalog,
				     const struct code *code);

/* Returns whether the plan is ready to be sent. */
bool python_interpreter_finish_plan(struct python_interpreter *interpreter, struct process *process);
