/* Reads the entries of a class's ConstantPool as text, and finds the entry behind an index into the pool's cache.
 *
 * Follows oops/constantPool.hpp and oops/cpCache.hpp. Texts are NULL if they cannot be read; the caller frees them. */
#pragma once

#include "common/map.h"
#include "daemon/resolver/runtimes/hotspot/vm.h"

/* The tables of a ConstantPoolCache that rewritten bytecodes index. */
enum pool_table {
	POOL_FIELDS,
	POOL_METHODS,
	POOL_CALL_SITES, /* of invokedynamic */
	POOL_REFERENCES, /* the objects that ldc loads */
	POOL_TABLE_COUNT
};

/* The address of a Method's ConstantPool, or 0. */
uint64_t constant_pool_of(struct vm *vm, uint64_t method);

/* The index in the pool of the entry that a row of a table stands for, or 0. */
uint32_t constant_pool_index(struct vm *vm, uint64_t pool, enum pool_table table, uint32_t row);

/* The name of the field, method or call site at an index. */
char *constant_pool_member(struct vm *vm, uint64_t pool, uint32_t index);

/* The name of the class at an index, such as "java.lang.String[]". */
char *constant_pool_class(struct vm *vm, uint64_t pool, uint32_t index);

/* The number, quoted string or class that ldc loads from an index. */
char *constant_pool_literal(struct vm *vm, uint64_t pool, uint32_t index);

/* Adds the pool's string literals to a set whose keys are the hash_bytes() and the length of each. Looks at no more
 * than *budget entries, and subtracts those. */
void constant_pool_add_strings(struct vm *vm, uint64_t pool, size_t *budget, struct map *set);
