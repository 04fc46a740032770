/* A made-up process with the objects of a CPython, in a file that stands for its memory. */
#pragma once

#include "daemon/resolver/runtimes/python/line_table.h"
#include "daemon/resolver/runtimes/python/stacks.h"

#define FAKE_PYTHON_BYTES (16 * KIB)
#define FAKE_PYTHON_CODE_TYPE 0x800 /* with the members that the layout expects */
/* Where the nth code object lies, with its strings. */
#define FAKE_PYTHON_CODE(n) (0x1000 + 0x400 * (n))
/* An address in the nth native frame of a stack, from the innermost. */
#define FAKE_PYTHON_IN_FRAME(n) (0x70000 + 0x100 * (n))

struct fake_python {
	struct resolver_context context;
	struct process *process;
	struct python_interpreter interpreter;
	struct python_locator locator;
};

struct fake_python *fake_python_new(unsigned minor, bool is_free_threaded);
void fake_python_free(struct fake_python *fake);
DEFINE_CLEANUP(struct fake_python *, fake_python_free)

void fake_python_write(const struct fake_python *fake, uint64_t address, const void *bytes, size_t size);

/* Writes a code object of file "f.py", which starts at line 10 and has a line for each of its 8 instructions. It has
 * started from the second. Characters of `name` above 127 are taken for Latin-1. */
void fake_python_put_code(const struct fake_python *fake, uint64_t address, const char *name);

/* A frame at the nth instruction of a code object, with the stamp that it has now. */
struct captured_frame fake_python_frame(const struct fake_python *fake, uint64_t code, int instruction);

/* Interleaves frames with a native stack: names between spaces, innermost first. "eval" is the eval loop, other names
 * that start with "Py" are the interpreter's too, and the last may be "[truncated]". Returns the result in that form,
 * with a Python frame as NAME:LINE. The caller frees it. */
char *fake_python_stack(struct fake_python *fake, const char *native, struct cursor frames, enum capture_state state);
