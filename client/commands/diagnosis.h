/* What "doctor" says about the kernel and its settings. The verdicts follow from a struct machine alone. */
#pragma once

#include "common/os/kernel_version.h"
#include "common/os/yama.h"

enum verdict {
	VERDICT_OK,
	VERDICT_LIMITED,
	VERDICT_CANNOT
};

/* How a short trial went. Vendors backport features and give settings meanings of their own, so this outranks what a
 * number suggests. */
enum probe_result {
	PROBE_FAILED,    /* for another reason than those below, or no daemon was there to try it */
	PROBE_FORBIDDEN, /* the kernel let the daemon open no perf event */
	PROBE_KERNEL_TOO_OLD,
	PROBE_WORKED,
};

struct machine {
	char release[65];
	struct kernel_version kernel;
	long paranoid, max_sample_rate_hz; /* SETTING_UNKNOWN if they cannot be read */
	long suid_dumpable;
	enum yama_scope yama;
	bool has_root_daemon;
	enum probe_result probe;
};

#define SETTING_UNKNOWN INT32_MIN

/* Fills in all but the last two fields. */
struct machine diagnosis_read_machine(void);

enum probe_result diagnosis_classify_refusal(const char *message);

/* Prints a line for the kernel, and one for each setting. */
void diagnosis_judge(const struct machine *machine, FILE *out);

/* Prints one line. The arguments may be untrusted. */
void diagnosis_say(FILE *out, enum verdict verdict, const char *topic, const char *format, ...) _printf_(4);
