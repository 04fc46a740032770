/* Reads the objects of V8's heaps (src/objects/). A "value" is a tagged word as V8 stores it: a small integer (Smi) in
 * the upper half, or an object's address plus 1, or plus 3 if the reference is weak. The program keeps running, so any
 * value may be stale or wild: each read checks the type of what it finds. isolate.h tells when a result holds. */
#pragma once

#include "daemon/resolver/process/process.h"
#include "daemon/resolver/runtimes/v8/layout.h"

#define V8_PAGE_BYTES (256 * KIB)
#define V8_ARRAY_HEADER_BYTES 16
#define V8_OBJECT_BYTES 128

/* The V8 of one process. */
struct v8 {
	struct process *process;
	struct image *image; /* node or libnode.so */
	struct v8_layout layout;
	struct map instance_types;      /* each plus 1, by its Map */
	uint64_t spent, spent_since_ns; /* see v8_spend() */
};

/* A copy of the start of an object. What lies past the end of readable memory is zeroes. */
struct v8_object {
	uint64_t address;
	uint16_t instance_type;
	uint8_t bytes[V8_OBJECT_BYTES];
};

static inline uint64_t v8_address(uint64_t value)
{
	return value & ~UINT64_C(3);
}

/* A cleared weak reference is none. A heap's pages are at random addresses, which can be below 4 GiB. */
static inline bool v8_is_reference(uint64_t value)
{
	return (value & 5) == 1 && value >= V8_PAGE_BYTES && value >> 56 == 0;
}

static inline int32_t v8_smi(uint64_t value)
{
	return (int32_t)(value >> 32);
}

static inline uint64_t v8_field(const struct v8_object *object, size_t offset)
{
	uint64_t value = 0;
	cursor_peek(cursor_of(object->bytes, sizeof(object->bytes)), offset, &value);
	return value;
}

static inline uint32_t v8_string_length(const struct v8_object *string)
{
	return (uint32_t)(v8_field(string, 8) >> 32);
}

/* Charges for work, in units of about one read. Only so much is allowed in a second, whatever the heap holds. Past
 * that this returns false, and so do the reads of objects. */
bool v8_spend(struct v8 *v8, size_t units);

/* The word at an address, or 0. */
uint64_t v8_read_word(const struct v8 *v8, uint64_t address);

/* The type of the objects that have this value for their first word, which is their Map. */
enum v8_type v8_type_of_map(struct v8 *v8, uint64_t map);

/* Copies the start of the object that a value refers to, and returns its type. */
enum v8_type v8_read_object(struct v8 *v8, uint64_t value, struct v8_object *ret);

/* An item of a V8_FIXED_ARRAY, or 0. */
uint64_t v8_read_item(const struct v8 *v8, const struct v8_object *array, int64_t index);

/* These replace the contents of *ret with those of a V8_FIXED_ARRAY or V8_WEAK_ARRAY_LIST, and of a V8_BYTE_ARRAY or
 * V8_BYTECODE_ARRAY. They return false for another type, and for a length that no real one has. */
bool v8_read_items(struct v8 *v8, uint64_t value, u64_vec *ret);
bool v8_read_bytes(struct v8 *v8, uint64_t value, byte_vec *ret);

/* Takes a piece of a string: Latin-1 if unit_bytes is 1, and UTF-16 if it is 2. */
typedef void v8_string_visitor(void *context, struct cursor units, unsigned unit_bytes);

/* Visits the first max_units of a string, in order. Returns false if they could not all be read. */
bool v8_visit_string(struct v8 *v8, uint64_t value, size_t max_units, v8_string_visitor *visit, void *context);

/* The first max_units of a string in UTF-8, for the caller to free; or NULL. */
char *v8_read_string(struct v8 *v8, uint64_t value, size_t max_units);
