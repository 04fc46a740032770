#include "tests/unit/test.h"

#include "client/commands/diagnosis.h"

/* A stock Ubuntu with no daemon. */
static struct machine stock(void)
{
	return (struct machine){ "6.8.0", { 6, 8, 0 }, 2, 100000, 2, YAMA_DESCENDANTS, false, PROBE_WORKED };
}

/* Valid until the next call. */
static const char *judge(struct machine machine)
{
	static char text[4096];
	_cleanup_(fclosep) FILE *out = fmemopen(text, sizeof(text), "w");
	diagnosis_judge(&machine, out);
	return text;
}

TEST(doctor_calls_a_kernel_too_old_only_if_a_trial_did_not_work)
{
	struct machine machine = stock();
	assert_contains(judge(machine), "ok       kernel      Linux 6.8.0\n");
	copy_text(machine.release, sizeof(machine.release), "5.14.0-503.el9");
	machine.kernel = (struct kernel_version){ 5, 14, 0 };
	assert_contains(judge(machine), "ok       kernel      Linux 5.14.0-503.el9, with the backports");
	machine.probe = PROBE_FORBIDDEN;
	assert_contains(judge(machine), "limited  kernel      Linux 5.14.0-503.el9 is too old, unless");
	machine.probe = diagnosis_classify_refusal("this kernel, Linux 5.14, is too old: its perf events lack");
	assert_contains(judge(machine), "cannot   kernel      Linux 5.14.0-503.el9 is too old.");
	machine = stock();
	machine.kernel = (struct kernel_version){ 6, 2, 16 };
	assert_contains(judge(machine), "may lock up");
}

TEST(doctor_judges_a_paranoid_level_above_2_by_what_the_kernel_did)
{
	struct machine machine = stock();
	machine.paranoid = 3;
	assert_contains(judge(machine),
			"limited  paranoid    kernel.perf_event_paranoid is 3, so a daemon that is not");
	machine.probe = PROBE_FORBIDDEN;
	assert_contains(judge(machine), "cannot   paranoid    kernel.perf_event_paranoid is 3, so only root");
	machine.paranoid = 1; /* and a container's seccomp filter refuses */
	assert_contains(judge(machine), "ok       paranoid    kernel.perf_event_paranoid is 1\n");
	machine.paranoid = 4;
	machine.has_root_daemon = true;
	assert_contains(judge(machine), "ok       paranoid    kernel.perf_event_paranoid is 4, which does not bind");
}

TEST(doctor_gives_each_yama_scope_a_remedy_that_works)
{
	struct machine machine = stock();
	assert_contains(judge(machine), "limited  Yama        kernel.yama.ptrace_scope is 1");
	machine.has_root_daemon = true;
	assert_contains(judge(machine), "ok       Yama        kernel.yama.ptrace_scope is 1\n");
	machine.yama = YAMA_ROOT_ONLY;
	assert_contains(judge(machine), "read-memory = on");
	machine.yama = YAMA_NOBODY;
	assert_contains(judge(machine), "reboot");
	assert_null(strstr(judge(machine), "read-memory"));
}

TEST(doctor_shows_the_sample_rate_limit_and_an_unsafe_suid_dumpable)
{
	struct machine machine = stock();
	assert_contains(judge(machine), "ok       rate limit  kernel.perf_event_max_sample_rate is 100000 Hz\n");
	assert_null(strstr(judge(machine), "suid_dumpable"));
	machine.max_sample_rate_hz = 750;
	machine.suid_dumpable = 1;
	assert_contains(judge(machine), "limited  rate limit  kernel.perf_event_max_sample_rate is 750 Hz");
	assert_contains(judge(machine), "limited  setuid      fs.suid_dumpable is 1");
	machine.has_root_daemon = true;
	machine.probe = PROBE_FAILED;
	assert_contains(judge(machine), "cannot   setuid      fs.suid_dumpable is 1");
	machine.max_sample_rate_hz = SETTING_UNKNOWN;
	assert_contains(judge(machine), "kernel.perf_event_max_sample_rate cannot be read");
}
