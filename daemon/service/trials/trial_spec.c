#include "daemon/service/trials/trial_spec.h"

#include "common/text.h"

static int check_name(const char *name, struct failure *failure)
{
	bool is_number = name[0] && name[strspn(name, "0123456789 ")] == '\0';
	if (strlen(name) > MAX_TRIAL_NAME_BYTES || !text_is_sanitized(name) || strchr(name, '/') || name[0] == '-' ||
	    is_number)
		return fail(failure, -EINVAL,
			    "a trial's name must be printable text of at most %d bytes that is not a number, has no "
			    "\"/\" and "
			    "does not begin with \"-\". Choose another",
			    MAX_TRIAL_NAME_BYTES);
	return 0;
}

static int copy_ids(const uint32_t *ids, size_t count, const char *kind, int32_t *ret, struct failure *failure)
{
	if (count > MAX_TARGETS)
		return fail(failure, -E2BIG, "a trial takes at most %d %ss. Name their parent, with --tree",
			    MAX_TARGETS, kind);
	for (size_t i = 0; i < count; i++) {
		if (ids[i] == 0 || ids[i] > INT32_MAX)
			return fail(failure, -EINVAL, "%u is not a %s", ids[i], kind);
		ret[i] = (int32_t)ids[i];
	}
	return 0;
}

static int copy_each_event(Hotasm__EventSpec *const *events, size_t count, struct event_spec *ret,
			   struct failure *failure)
{
	for (size_t i = 0; i < count; i++) {
		const Hotasm__EventSpec *event = events[i];
		if (!event->name[0] || strlen(event->name) > MAX_EVENT_NAME_BYTES)
			return fail(failure, -EINVAL, "an event needs a name of at most %d bytes",
				    MAX_EVENT_NAME_BYTES);
		ret[i] = (struct event_spec){
			event->type,         event->precise,        event->config,  event->config1,
			event->exclude_user, event->exclude_kernel, event->is_wall,
		};
	}
	return 0;
}

static int copy_events(const Hotasm__Start *request, const struct user_limits *limits, struct trial_spec *spec,
		       struct failure *failure)
{
	if (request->n_events > limits->events)
		return fail(failure, -E2BIG,
			    "%zu events are past the limit \"events\" of %" PRIu64 ". Sample fewer at once",
			    request->n_events, limits->events);
	spec->event_count = (uint32_t)request->n_events;
	return copy_each_event(request->events, request->n_events, spec->events, failure);
}

static int copy_counted_events(const Hotasm__Start *request, const struct user_limits *limits, struct trial_spec *spec,
			       struct failure *failure)
{
	if (request->n_counted_events > limits->events)
		return fail(failure, -E2BIG,
			    "%zu counted events are past the limit \"events\" of %" PRIu64 ". Give --count fewer",
			    request->n_counted_events, limits->events);
	if (request->n_counted_events > 0 && request->is_snapshot)
		return fail(failure, -EINVAL, "a snapshot has no time in which to count. Leave out --count");
	for (size_t i = 0; i < request->n_counted_events; i++)
		if (request->counted_events[i]->is_wall)
			return fail(failure, -EINVAL,
				    "the event \"wall\" can only be sampled. Count task-clock instead");
	spec->counted_event_count = (uint32_t)request->n_counted_events;
	return copy_each_event(request->counted_events, request->n_counted_events, spec->counted_events, failure);
}

static bool is_system_wide(const Hotasm__Start *request)
{
	return request->is_whole_machine || request->cgroup_id;
}

/* Events on a CPU see every user's processes, and go on through a setuid exec. */
static int check_system_wide(const Hotasm__Start *request, const struct caller *caller, struct failure *failure)
{
	const char *flag = request->is_whole_machine ? "--all" : "--cgroup";
	if (!caller->is_root)
		return fail(
			failure, -EPERM,
			"only the root of this machine may use %s, since it shows other users' processes%s. Profile "
			"your own with \"--pid PID --tree\" or \"hotasmctl run\", or use sudo on the host",
			flag,
			caller->peer.uid == 0 ? ", and uid 0 in a container or without CAP_SYS_PTRACE is not that"
					      : "");
	if (request->is_whole_machine && request->cgroup_id)
		return fail(failure, -EINVAL, "--all and --cgroup do not go together. Leave out one");
	if (request->n_pids || request->n_tids || request->include_children || request->from_exec)
		return fail(failure, -EINVAL, "%s takes the place of --pid, --tid and --tree. Leave those out", flag);
	if (request->n_counted_events)
		return fail(failure, -EINVAL, "--count does not go with %s. Use \"perf stat\" beside the trial", flag);
	for (size_t i = 0; i < request->n_events; i++)
		if (request->events[i]->is_wall)
			return fail(
				failure, -EINVAL,
				"the event \"wall\" does not go with %s, which sees only what runs on a CPU. Give it "
				"--pid",
				flag);
	return 0;
}

/* "trial-length" bounds how much time a trial holds, and so what it keeps. How long it may then run is another limit.
 */
static int check_length(const Hotasm__Start *request, const struct user_limits *limits, struct failure *failure)
{
	if (request->keep_ns && request->is_snapshot)
		return fail(failure, -EINVAL, "a snapshot has no past to keep. Leave out --keep");
	if (request->keep_ns && request->keep_ns < MIN_KEEP_NS)
		return fail(failure, -EINVAL, "a trial keeps at least %g s. Raise --keep",
			    (double)MIN_KEEP_NS / NS_PER_S);
	if (request->keep_ns > limits->trial.trial_ns)
		return fail(failure, -E2BIG,
			    "%g s are more than a trial may keep, by the limit \"trial-length\" of %g s. Keep less, or "
			    "ask an administrator to raise it",
			    (double)request->keep_ns / NS_PER_S, (double)limits->trial.trial_ns / NS_PER_S);
	uint64_t limit_ns = request->keep_ns ? limits->keep_trial_ns : limits->trial.trial_ns;
	if (request->delay_ns >= limit_ns || request->duration_ns > limit_ns - request->delay_ns)
		return fail(failure, -E2BIG,
			    "the delay and the duration are past the limit \"%s\" of %g s. Shorten them",
			    request->keep_ns ? "keep-trial-length" : "trial-length", (double)limit_ns / NS_PER_S);
	return 0;
}

static int check_settings(const Hotasm__Start *request, const struct user_limits *limits, struct failure *failure)
{
	if (request->n_pids == 0 && !is_system_wide(request))
		return fail(failure, -EINVAL, "a trial needs a process. Give --pid");
	if (request->n_tids > 0 && (request->include_children || request->from_exec))
		return fail(failure, -EINVAL, "single threads and a whole tree do not go together. Leave out --tid");
	if (request->frequency_hz && request->period)
		return fail(failure, -EINVAL, "a trial has a frequency or a period. Leave out one");
	if ((unsigned)request->backend > HOTASM__BACKEND__BPF)
		return fail(failure, -EINVAL, "this daemon knows no such backend. Use auto, perf or bpf");
	int r = check_length(request, limits, failure);
	return r < 0 ? r : check_name(request->name, failure);
}

static int check_stacks(const Hotasm__Start *request, struct trial_spec *spec, struct failure *failure)
{
	bool is_wall = false;
	for (uint32_t i = 0; i < spec->event_count; i++)
		is_wall |= spec->events[i].is_wall;
	bool is_wall_mixed = is_wall && (spec->event_count > 1 || request->period);
	if (is_wall_mixed || (request->is_snapshot && !is_wall))
		return fail(
			failure, -EINVAL,
			"the event \"wall\" goes with no other event and no period. Start a second trial for those");
	if (request->is_snapshot && (request->delay_ns || request->from_exec || request->is_paused))
		return fail(failure, -EINVAL, "a snapshot is taken at once");
	if (request->stack_bytes > spec->limits.stack_bytes && request->stack_bytes != UINT32_MAX)
		return fail(failure, -E2BIG,
			    "%u bytes of stack are past the limit \"stack-bytes\" of %" PRIu64 ". Lower --stack-bytes",
			    request->stack_bytes, spec->limits.stack_bytes);
	uint64_t wanted = request->stack_bytes;
	if (wanted == 0 && (is_wall || request->with_stacks))
		wanted = DEFAULT_STACK_BYTES;
	spec->stack_bytes = (uint32_t)ALIGN_UP(MIN(wanted, spec->limits.stack_bytes), 8);
	spec->is_snapshot = request->is_snapshot;
	return 0;
}

int trial_spec_from_request(const Hotasm__Start *request, const struct caller *caller, const struct user_limits *limits,
			    struct trial_spec *ret, struct failure *failure)
{
	*ret = (struct trial_spec){
		.caller = { caller->peer.uid, caller->peer.gid, (uint32_t)caller->groups.count, { 0 } },
		.is_caller_root = caller->is_root,
		.caller_capabilities = caller->capabilities,
		.caller_pid_level = caller->pid_level,
		.pid_count = (uint32_t)request->n_pids,
		.tid_count = (uint32_t)request->n_tids,
		.is_system_wide = is_system_wide(request),
		.cgroup_id = request->cgroup_id,
		.frequency_hz = request->frequency_hz,
		.period = request->period,
		.delay_ns = request->delay_ns,
		.duration_ns = request->duration_ns,
		.keep_ns = request->keep_ns,
		.is_transient = request->is_transient,
		.backend = (enum backend_choice)request->backend,
		.include_children = request->include_children,
		.from_exec = request->from_exec,
		.with_command_lines = request->with_command_lines && !request->is_snapshot,
		.keeps_whole_code = request->keeps_whole_code,
		.omits_instructions = request->omits_instructions,
		.is_paused = request->is_paused,
		.limits = limits->trial,
	};
	if (request->keep_ns)
		ret->limits.trial_ns = limits->keep_trial_ns;
	ret->limits.profile_bytes = MIN(limits->storage_bytes, MAX_PROFILE_BYTES);
	for (size_t i = 0; i < caller->groups.count; i++)
		ret->caller.groups[i] = caller->groups.items[i];

	int r = ret->is_system_wide ? check_system_wide(request, caller, failure) : 0;
	if (r == 0)
		r = check_settings(request, limits, failure);
	if (r == 0)
		r = copy_ids(request->pids, request->n_pids, "pid", ret->pids, failure);
	if (r == 0)
		r = copy_ids(request->tids, request->n_tids, "tid", ret->tids, failure);
	if (r == 0)
		r = copy_events(request, limits, ret, failure);
	if (r == 0)
		r = copy_counted_events(request, limits, ret, failure);
	return r < 0 ? r : check_stacks(request, ret, failure);
}
