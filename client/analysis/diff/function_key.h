/* Decides which functions of several profiles are the same one, and gives each a key: a small number.
 *
 * A function is known by its name and signature, less what changes from one build or run to the next (see
 * names/stable_name.h). Where that leaves several functions of one profile alike, such as the anonymous functions of a
 * script or the lambdas of a class, they stay apart, and are paired with those of the other profiles by what else is
 * known of them. */
#pragma once

#include "client/profile/profile.h"

struct function_keys;

struct function_keys *function_keys_new(void);
void function_keys_free(struct function_keys *keys);
DEFINE_CLEANUP(struct function_keys *, function_keys_free)

/* Adds a run of side 0 (before) or 1 (after). The profile must outlive `keys`. */
void function_keys_add(struct function_keys *keys, const struct profile *profile, int side);

/* Call it once, after the last function_keys_add() and before any of the following. */
void function_keys_match(struct function_keys *keys);

/* The key of a method of an added profile. Several methods can have one key. Only method 0 has key 0. */
uint32_t function_keys_get(const struct function_keys *keys, const struct profile *profile, uint32_t method);

/* The name that a key's row shows, which no other key has. It lives as long as `keys`. */
const char *function_keys_name(const struct function_keys *keys, uint32_t key);

/* The number that a line of a method has on side 1. It differs from `line` only on side 0, and only if the function is
 * known to have moved within its file. `file` is a string id. */
uint32_t function_keys_line(const struct function_keys *keys, const struct profile *profile, uint32_t method,
			    uint32_t file, uint32_t line);
