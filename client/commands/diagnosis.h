/* What "hotasmctl doctor" says about the kernel, its sysctls and a process's runtime. The verdicts depend on a struct
 * machine or on profiles alone, so tests can judge any. */
#pragma once

#include "client/analysis/scripts/script_runtime.h"
#include "common/os/kernel_version.h"
#include "common/os/yama.h"

enum diagnosis_verdict {
	VERDICT_OK,
	VERDICT_LIMITED,
	VERDICT_CANNOT
};

/* The result of doctor's short test trial. It outranks the kernel's version and sysctls, since vendors backport
 * features and give sysctls meanings of their own. */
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

/* Reads the kernel's version and sysctls. The caller fills in has_root_daemon and probe. */
struct machine diagnosis_read_machine(void);

enum probe_result diagnosis_classify_refusal(const char *message);

/* Prints a line for the kernel, and one for each setting. */
void diagnosis_judge(const struct machine *machine, FILE *out);

/* Prints what can be read of a Node or Python process, by a short trial with stacks. `snapshot` may be NULL. */
void diagnosis_judge_runtime(enum script_runtime runtime, const struct profile *profile, const struct profile *snapshot,
			     FILE *out);

/* Prints one line of doctor's output. The text is sanitized, so the arguments may be untrusted. */
void diagnosis_say(FILE *out, enum diagnosis_verdict verdict, const char *topic, const char *format, ...) _printf_(4);
