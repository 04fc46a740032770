/* The log of who profiled what: to the journal with fields where standard error leads there, else as a line. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

struct audit_entry {
	const char *action; /* start, end or refuse */
	uid_t uid;
	uint64_t trial; /* 0 if there is none */
	uint32_t pid;   /* of the target, as the caller named it; 0 if there is none */
	const char *command, *reason;
};

void audit_log(const struct audit_entry *entry);

/* For a daemon that shares its user's terminal. */
void audit_silence(void);
