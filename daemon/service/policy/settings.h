/* The table of hotasmd.conf's settings: each one's name, syntax, default and range. To add one, add a field in
 * limits.h and a row in settings.c. */
#pragma once

#include "daemon/service/policy/limits.h"

struct values {
	struct user_limits user;
	struct machine_limits machine;
};

struct setting_kind {
	int (*parse)(const char *text, uint64_t *ret);
	const char *expected; /* the syntax, in words, for an error message */
	/* Given text that parses, returns why it could be read in another way and how to write it instead, or NULL.
	 * Optional. */
	const char *(*find_ambiguity)(const char *text);
};

struct setting {
	const char *name;
	size_t offset; /* in struct values */
	const struct setting_kind *kind;
	uint64_t fallback; /* the default; for an amount of memory, what the RAM is divided by to give it */
	uint64_t least, most;
};

/* There must be fewer than 64, since config.c has a bit for each. */
extern const struct setting settings[];
extern const size_t setting_count;

uint64_t setting_default(const struct setting *setting);

static inline uint64_t *setting_value(const struct setting *setting, struct values *values)
{
	return (uint64_t *)values + setting->offset / sizeof(uint64_t);
}

static inline bool setting_is_for_machine(const struct setting *setting)
{
	return setting->offset >= offsetof(struct values, machine);
}
