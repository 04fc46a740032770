/* What hotasmd.conf can set: each setting's name, form, default and range. */
#pragma once

#include "daemon/service/policy/limits.h"

struct values {
	struct user_limits user;
	struct machine_limits machine;
};

struct setting_kind {
	int (*parse)(const char *text, uint64_t *ret);
	const char *expected;
	/* Given text that parses, returns how else its writer may have meant it, or NULL. Optional. */
	const char *(*find_ambiguity)(const char *text);
};

struct setting {
	const char *name;
	size_t offset;
	const struct setting_kind *kind;
	uint64_t fallback, least, most;
};

/* Fewer than 64. */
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
