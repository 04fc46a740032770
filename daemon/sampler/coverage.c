#include "daemon/sampler/coverage.h"

#define MISSED_SHARE_THAT_MATTERS 0.1
/* Fewer missed periods than this are the rounding that any short trial has. */
#define MISSED_PERIODS_THAT_MATTER 20

void coverage_begin(struct coverage *coverage, const struct attachment *attachment)
{
	coverage->count_before = event_set_total(attachment->events, 0, NULL);
}

void coverage_count_sample(struct coverage *coverage, const struct event_plan *plan, const struct sample *sample)
{
	if (plan->counters.items[sample->counter].event == 0)
		coverage->sampled_periods += 1ULL << sample->sampling_shift;
}

/* An event fires after a whole period, and each thread starts its own count (on perf, one for each CPU). What a thread
 * does in its last, partial period is never sampled, and a thread that is shorter than a period is not seen at all. */
static void warn_of_short_threads(struct coverage *coverage, const struct attachment *attachment,
				  struct send_queue *queue)
{
	const struct event_plan *plan = &attachment->plan;
	const struct planned_event *event = &plan->events[0];
	if (event->period == 0 || !plan->traits.counts_every_sample)
		return;
	size_t thread_count = threads_active_count(attachment->threads);
	size_t counts_per_thread = attachment->backend->ops->choice == BACKEND_PERF ? plan->cpus.count : 1;
	double most_missed = (double)(thread_count * counts_per_thread);
	double delivered = (double)(coverage->sampled_periods + attachment->backend->lost[0]);
	double least_that_matters = MAX(MISSED_SHARE_THAT_MATTERS * delivered, MISSED_PERIODS_THAT_MATTER);
	/* Reading the kernel's counts takes a system call for each thread, so skip it if no result could matter. */
	if (most_missed < least_that_matters && !coverage->has_warned_of_short_threads)
		return;

	const struct threads *threads = coverage->count_before == 0 ? attachment->threads : NULL;
	uint64_t count = event_set_total(attachment->events, 0, threads) - coverage->count_before;
	double counted = (double)count / (double)event->period;
	double missed = MAX(counted - delivered, 0);
	/* A gap that is much larger than partial periods can explain has another cause, such as time in the kernel. */
	bool matters = missed >= least_that_matters && missed <= 2 * most_missed;
	/* Once the warning has been sent, its figures are kept up to date. */
	if (!matters && !coverage->has_warned_of_short_threads)
		return;
	coverage->has_warned_of_short_threads = true;
	bool is_user_only = event->is_time && plan->counters.items[0].attr.exclude_kernel;
	send_queue_warn(
		queue, "unsampled-time",
		"The samples miss %.0f%% of the %s%s. A thread is sampled only each time that it completes a period, "
		"and %zu of the %zu threads ended before their first, so short threads have too small a share. %s.",
		100 * missed / counted, event->ns_per_unit > 0 ? "CPU time" : "events",
		is_user_only ? ", with that in the kernel" : "", threads_unsampled_count(attachment->threads),
		thread_count, plan->frequency_hz ? "Raise --frequency" : "Shorten --period");
}

/* Its events count for each CPU, so short threads get their share. */
static void warn_system_wide(uint64_t doubtful_samples, const struct tree *tree, struct send_queue *queue)
{
	if (tree_shortfall(tree))
		send_queue_warn(queue, "unfollowed",
				"The samples of some processes are [unknown], because %s. Choose "
				"fewer with --cgroup.",
				tree_shortfall(tree));
	if (doubtful_samples > 0)
		send_queue_warn(queue, "unread-processes",
				"%" PRIu64 " samples are [unknown], because their process ended, changed its user or "
				"mapped other code before hotasm had read it%s.",
				doubtful_samples,
				tree_has_lost_sideband(tree) ? ", or because records of forks and mappings were lost"
							     : "");
}

void coverage_warn(struct coverage *coverage, const struct trial_totals *before, const struct attachment *attachment,
		   struct send_queue *queue)
{
	uint64_t denied_samples = coverage->denied_samples - before->denied_samples;
	uint64_t doubtful_samples = coverage->doubtful_samples - before->doubtful_samples;
	if (denied_samples == 0 && coverage->denied_samples > 0)
		send_queue_withdraw(queue, "denied-samples");
	if (doubtful_samples == 0 && coverage->doubtful_samples > 0)
		send_queue_withdraw(queue, attachment->plan.is_system_wide ? "unread-processes" : "lost-records");
	if (attachment->plan.is_system_wide) {
		warn_system_wide(doubtful_samples, attachment->tree, queue);
		return;
	}
	if (denied_samples > 0)
		send_queue_warn(queue, "denied-samples",
				"%" PRIu64
				" samples were left out, because they are of a process that you may not profile, "
				"such as one that made itself not dumpable. Root can profile it.",
				denied_samples);
	if (doubtful_samples > 0 && tree_has_lost_sideband(attachment->tree))
		send_queue_warn(
			queue, "lost-records",
			"%" PRIu64 " samples are [unknown], because records of forks and mappings were lost until the "
			"mappings had been read again. That happens when this machine's processes fork or map code "
			"faster than hotasm can follow, and when a CPU comes online.",
			doubtful_samples);
	warn_of_short_threads(coverage, attachment, queue);
}
