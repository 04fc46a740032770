/* The audit log, which says who profiled what and what was refused. If standard error is the systemd journal, an
 * entry has HOTASM_* fields; otherwise it is a line on standard error. */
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

/* Turns the audit log off, for a private daemon, whose standard error is its user's terminal. */
void audit_silence(void);
