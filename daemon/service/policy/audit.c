#include "daemon/service/policy/audit.h"

#include <sys/stat.h>
#include <syslog.h>
#include <systemd/sd-journal.h>

#include "common/log.h"
#include "common/text.h"

static bool is_silent;

void audit_silence(void)
{
	is_silent = true;
}

static bool is_stderr_the_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;
	char ours[48];
	if (!stream || fstat(STDERR_FILENO, &status) < 0)
		return false;
	snprintf(ours, sizeof(ours), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	return streq(stream, ours);
}

void audit_log(const struct audit_entry *entry)
{
	if (is_silent)
		return;
	_cleanup_free_ char *command = text_sanitize(entry->command ? entry->command : "");
	_cleanup_free_ char *reason = text_sanitize(entry->reason);
	_cleanup_free_ char *line =
		entry->trial ? xasprintf("%s: uid %u, trial %" PRIu64 ", pid %u (%s): %s", entry->action, entry->uid,
					 entry->trial, entry->pid, command, reason)
		: entry->pid ? xasprintf("%s: uid %u, pid %u: %s", entry->action, entry->uid, entry->pid, reason)
			     : xasprintf("%s: uid %u: %s", entry->action, entry->uid, reason);
	if (!is_stderr_the_journal() ||
	    sd_journal_send("MESSAGE=%s", line, "PRIORITY=%d", entry->trial ? LOG_INFO : LOG_NOTICE, "HOTASM_ACTION=%s",
			    entry->action, "HOTASM_UID=%u", entry->uid, "HOTASM_TRIAL=%" PRIu64, entry->trial,
			    "HOTASM_PID=%u", entry->pid, "HOTASM_COMMAND=%s", command, "HOTASM_REASON=%s", reason,
			    NULL) < 0)
		log_info("%s", line);
}
