#include "client/analysis/diff/comparability.h"

static const char *why_no_samples(const struct analysis *analysis)
{
	vec_foreach(warning, &analysis->warnings)
		if (streq(warning->code, "no-samples"))
			return warning->message;
	return "Its report says why.";
}

int comparability_check(const struct diff_run *run, const struct diff_run *first, struct failure *failure)
{
	bool has_samples = run->samples > 0 && run->totals[COST_FROM_SAMPLES] > 0;
	bool has_exact_cost = run->is_timed && run->totals[COST_FROM_CPU_TIME] > 0;
	if (!has_samples && !has_exact_cost)
		return fail(failure, -ENODATA, "%s has no samples to compare. %s", run->name,
			    why_no_samples(run->analysis));
	if (streq(diff_run_event(run), diff_run_event(first)))
		return 0;
	const char *event = diff_run_profile(run)->trial->events[0];
	if (streq(event, diff_run_profile(first)->trial->events[0]))
		return fail(failure, -ENODATA, "%s has no %s samples to compare. Put another event first in --event.",
			    run->analysis->summary->main_event > 0 ? run->name : first->name, event);
	return fail(failure, -EINVAL, "cannot compare %s in %s with %s in %s. Record both with the same --event.",
		    diff_run_event(first), first->name, diff_run_event(run), run->name);
}

/* Older profiles do not name their machine. */
static const char *machine_of(const struct diff_run *run)
{
	const char *machine = diff_run_profile(run)->trial->machine;
	return machine[0] ? machine : NULL;
}

static void warn_about_machines(const diff_run_vec runs[2], warning_vec *warnings)
{
	const struct diff_run *first = diff_run_find(runs, machine_of(it));
	const struct diff_run *other = diff_run_find(runs, machine_of(it) && !streq(machine_of(it), machine_of(first)));
	if (other)
		warnings_add(warnings, "different-machines",
			     "The machines differ, which may explain a change: %s is from \"%s\", and %s from \"%s\". "
			     "Record both sides on one.",
			     first->name, machine_of(first), other->name, machine_of(other));
}

static const char *architecture_of(const struct diff_run *run)
{
	return isa_architecture_name(diff_run_profile(run)->trial->elf_machine);
}

static void warn_about_architectures(const diff_run_vec runs[2], warning_vec *warnings)
{
	const struct diff_run *first = &runs[0].items[0];
	const struct diff_run *other = diff_run_find(runs, !streq(architecture_of(it), architecture_of(first)));
	if (other)
		warnings_add(warnings, "different-architectures",
			     "%s is from %s and %s from %s, so their methods and lines are compared, but not their "
			     "instructions.",
			     first->name, architecture_of(first), other->name, architecture_of(other));
}

struct module {
	const char *path, *build_id;
};

/* The program, or else a library that has samples, with this file name. The path is NULL if there is none. */
static struct module module_of(const struct diff_run *run, const char *file_name)
{
	const struct profile *profile = diff_run_profile(run);
	const char *program = profile_string(profile, profile->program_path);
	if (streq(base_name(program), file_name))
		return (struct module){ program, profile_string(profile, profile->program_build_id) };
	vec_foreach(code, &profile->codes) {
		const char *path = profile_string(profile, code->path);
		if (streq(base_name(path), file_name))
			return (struct module){ path, profile_string(profile, code->build_id) };
	}
	return (struct module){ 0 };
}

static bool modules_differ(struct module a, struct module b)
{
	if (!a.path || !b.path)
		return false;
	return a.build_id[0] && b.build_id[0] ? !streq(a.build_id, b.build_id) : !streq(a.path, b.path);
}

/* A steady benchmark may have no sample in libjvm.so, and then the launcher tells the JVM. */
static void warn_about_jvms(const diff_run_vec runs[2], warning_vec *warnings)
{
	static const char *const file_names[] = { "libjvm.so", "java" };
	for (size_t i = 0; i < ARRAY_SIZE(file_names); i++) {
		const struct diff_run *first = diff_run_find(runs, module_of(it, file_names[i]).path);
		if (!first)
			continue;
		struct module module = module_of(first, file_names[i]);
		const struct diff_run *other =
			diff_run_find(runs, modules_differ(module, module_of(it, file_names[i])));
		if (!other)
			continue;
		const char *path = module_of(other, file_names[i]).path;
		warnings_add(warnings, "different-jvms",
			     "The JVMs differ, which may explain a change: %s ran %s, and %s ran %s.", first->name,
			     module.path, other->name, streq(path, module.path) ? "another build of it" : path);
		return;
	}
}

static bool is_user_only(const struct diff_run *run)
{
	vec_foreach(warning, &diff_run_profile(run)->warnings)
		if (streq(warning->code, "user-only"))
			return true;
	return false;
}

static void warn_about_privileges(const diff_run_vec runs[2], warning_vec *warnings)
{
	const struct diff_run *without = diff_run_find(runs, is_user_only(it));
	const struct diff_run *with = diff_run_find(runs, !is_user_only(it));
	if (with && without)
		warnings_add(warnings, "different-privileges",
			     "The kernel could be sampled in %s but not in %s, which may explain a change. Record both "
			     "sides with one daemon.",
			     with->name, without->name);
}

void comparability_warn(const diff_run_vec runs[2], warning_vec *warnings)
{
	warn_about_architectures(runs, warnings);
	warn_about_machines(runs, warnings);
	warn_about_jvms(runs, warnings);
	warn_about_privileges(runs, warnings);
}
