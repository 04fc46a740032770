/* A process whose memory is a file, in which a small heap of V8 12 is laid out by hand. */
#pragma once

#include "daemon/resolver/runtimes/v8/locator.h"

#define MADE_UP_BASE 0x50000000ULL /* the start of its one page; on aarch64, one in 64 is below 4 GiB */
#define MADE_UP_OBJECTS (MADE_UP_BASE + 0x1000)
#define MADE_UP_ISOLATE (MADE_UP_BASE + 0x20000)
#define MADE_UP_HEAP (MADE_UP_ISOLATE + 0x8000)
#define MADE_UP_CODE_BYTES 64

/* Its script, "made-up.js". `inner` starts at 15, and `outer` at 39. */
#define MADE_UP_SOURCE "\nfunction inner() {\r\n 1}\rfunction outer() {\n  inner()}"

struct made_up_v8 {
	struct resolver_context context;
	struct image image;
	struct process *process;
	struct v8_locator locator;
	uint64_t free;                    /* the next object goes here */
	uint64_t maps[V8_INSTANCE_TYPES]; /* by instance type */
	uint64_t inner, outer;            /* their SharedFunctionInfos */
	uint64_t source;
	uint64_t bytecode_array;      /* of `inner` */
	uint64_t sparkplug, turbofan; /* the instructions of `inner`, and of `outer` with `inner` inlined from 16 on */
};

struct made_up_v8 *made_up_v8_new(void);
void made_up_v8_free(struct made_up_v8 *v8);
DEFINE_CLEANUP(struct made_up_v8 *, made_up_v8_free)

void made_up_v8_write(const struct made_up_v8 *v8, uint64_t address, const void *bytes, size_t size);

/* Adds a string of an instance type: its length, and then its characters or its other fields. */
uint64_t made_up_v8_string(struct made_up_v8 *v8, uint16_t type, uint32_t length, const void *rest, size_t size);

/* Puts optimized code of a function at an address, or at a new one if that is 0. Returns the address. */
uint64_t made_up_v8_optimize(struct made_up_v8 *v8, uint64_t shared_info, int32_t id, uint64_t address);

/* Counts a full collection, which is over or not. */
void made_up_v8_collect(const struct made_up_v8 *v8, bool is_over);

/* "ORIGIN NAME:LINE:COLUMN", with " < NAME:LINE:COLUMN" for each function around an inlined one; or "[unknown]". It is
 * valid until the next call. */
const char *made_up_v8_describe(const struct made_up_v8 *v8, uint32_t location);
