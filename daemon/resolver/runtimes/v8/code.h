/* What ran at an address, at the time of a sample: a Code object's instructions, or a BytecodeArray
 * (src/objects/code.h, bytecode-array.h). A `struct v8_code` is known by what it was compiled from, and so stays the
 * same when the collector moves it. A `struct v8_place` says where it has been seen, and when. */
#pragma once

#include "daemon/resolver/runtimes/live_code.h"
#include "daemon/resolver/runtimes/v8/code_object.h"

struct v8_code {
	enum v8_tier tier;
	uint32_t size;
	int32_t optimization_id;
	uint32_t method; /* the function's, or what other code is called */
	struct v8_function function;
	struct v8_code_tables tables;
	struct live_code live; /* live.code is NULL until there is a location in it */
};

struct v8_place {
	uint64_t start; /* of the instructions; for bytecode, of the BytecodeArray */
	uint32_t size;  /* of the instructions or the bytecode */
	enum v8_tier tier;
	uint64_t literals; /* as in v8_code_object, at the last read */
	struct v8_code *code;
	uint64_t since_ns;       /* whatever ran here from then on, up to the last read, was this code */
	uint64_t epoch, read_ns; /* of the last read */
	/* It has run in that epoch, and so stays until its end. Dead code looks the same until it is overwritten. */
	bool is_alive;
};

typedef VEC(struct v8_place) v8_place_vec;

/* Those of one isolate. All zeroes is an empty set. */
struct v8_codes {
	struct map by_identity;
	v8_place_vec places; /* of instructions, by address; they do not overlap */
	v8_place_vec bytecode_places;
	uint64_t header_map; /* see v8_code_object_find() */
};

struct v8_query {
	uint64_t address; /* of an instruction, or a tagged BytecodeArray */
	uint64_t time_ns;
	bool is_bytecode;
	bool is_guess;    /* nothing need have run there */
	uint64_t page;    /* for an instruction, the start of the page that would hold its code */
	uint64_t closure; /* for bytecode, what may be its JSFunction */
};

/* Finds what ran, in an isolate that has been polled since. *ret is valid until the next call. The errors:
 *   -ENOENT   there is no such object
 *   -ESTALE   a collection came too close to the sample
 *   -ESRCH    the isolate is gone
 *   -ENODATA  the code does not lead to its function */
int v8_code_find(struct v8_isolates *isolates, struct v8_isolate *isolate, const struct v8_query *query,
		 struct v8_place **ret);

/* Keeps the codes whose row in the catalog is marked. */
void v8_codes_collect(struct v8_codes *codes, struct marks *marks);
void v8_codes_clear(struct v8_codes *codes);
