/* Gives the process of made_up_v8.h a stripped file with V8's builtins, and walks stacks in it. */
#pragma once

#include "daemon/resolver/runtimes/v8/wasm.h"
#include "isa/registers.h"
#include "tests/unit/made_up_v8.h"

#define MADE_UP_BUILTINS 1024
#define MADE_UP_TEXT 0x400000ULL /* where the file is mapped, and its first builtin */
#define MADE_UP_STACK 0x7000000ULL
#define MADE_UP_FILE_BYTES (104 * KIB)

/* The builtins that have instructions. The others only return. */
#define MADE_UP_INTERPRETER (MADE_UP_TEXT + 64)
#define MADE_UP_AFTER_DISPATCH (MADE_UP_INTERPRETER + 6) /* where a handler returns to */
#define MADE_UP_HANDLER (MADE_UP_TEXT + 64ULL * (MADE_UP_BUILTINS - 1))

struct made_up_builtins {
	struct made_up_v8 *v8;
	struct elf_file file;
	struct wasm_code wasm;
	u32_vec locations; /* of the last stack */
	uint8_t bytes[MADE_UP_FILE_BYTES];
};

/* The file may be changed until the first stack is walked. Free the result before `v8`. */
struct made_up_builtins *made_up_builtins_new(struct made_up_v8 *v8);
void made_up_builtins_free(struct made_up_builtins *builtins);
DEFINE_CLEANUP(struct made_up_builtins *, made_up_builtins_free)

/* Fills `locations`. `stack` lies at MADE_UP_STACK, which becomes the stack pointer. */
void made_up_builtins_unwind(struct made_up_builtins *builtins, struct registers registers, struct cursor stack);

void made_up_builtins_collect(struct made_up_builtins *builtins, struct marks *marks);
