#include "client/render/diff/verdict.h"

#include "client/render/diff/units.h"

/* An interval whose ends are this far apart, about 10% each way, could hide a change that anyone would mind. */
#define WIDE_INTERVAL 1.2

/* How to speak of a cost. More page faults or cache misses need not take more time, so they are not called slower. */
struct cost_words {
	const char *verb, *object; /* "after VERB 1.5 times OBJECT" */
	const char *more, *less;
};

static const struct cost_words cpu_time_words = { "takes", "the CPU time", "Slower", "Faster" },
			       sampled_time_words = { "takes", "the sampled time", "Slower", "Faster" },
			       counted_time_words = { "takes", "the counted time", "Slower", "Faster" },
			       cycles_words = { "takes", "the cycles", "Slower", "Faster" },
			       count_words = { "has", "the events", "Costlier", "Cheaper" };

static const struct cost_words *words_of(const struct cost *cost)
{
	if (cost->source == COST_FROM_CPU_TIME)
		return &cpu_time_words;
	if (cost->is_time)
		return cost->source == COST_FROM_SAMPLES ? &sampled_time_words : &counted_time_words;
	return starts_with(cost->event, "cycles") || starts_with(cost->event, "cpu-cycles") ? &cycles_words
											    : &count_words;
}

const char *verdict_basis(const struct cost *cost)
{
	return cost->basis == COST_PER_OPERATION ? "for each operation" : "for each run";
}

static char *describe_ratio(const struct ratio *total, const struct cost_words *words)
{
	_cleanup_free_ char *ratio = units_ratio(total->ratio);
	_cleanup_free_ char *interval = units_interval(total->low, total->high);
	if (!total->has_interval)
		return xasprintf("after %s %s times %s.", words->verb, ratio, words->object);
	return xasprintf("after %s %s times %s (95%% interval %s).", words->verb, ratio, words->object, interval);
}

/* Whether a reader with a stopwatch would come to another verdict, as for a program that now runs in parallel. */
static bool wall_time_contradicts(const struct diff *diff)
{
	enum verdict wall = ratio_verdict(&diff->cost.wall_ns);
	if (wall != VERDICT_FASTER && wall != VERDICT_SLOWER)
		return false;
	vec_foreach(warning, &diff->warnings)
		if (streq(warning->code, "wall-disagrees"))
			return wall != ratio_verdict(&diff->cost.total);
	return false;
}

static char *describe_wall_time(const struct ratio *wall)
{
	_cleanup_free_ char *ratio = units_ratio(wall->ratio);
	return xasprintf("But by the clock it is %s: it takes %s times the wall time.",
			 wall->ratio > 1 ? "slower" : "faster", ratio);
}

static struct verdict_text describe_cost(const struct diff *diff)
{
	const struct ratio *total = &diff->cost.total;
	enum verdict verdict = ratio_verdict(total);
	if (verdict == VERDICT_UNKNOWN)
		return (struct verdict_text){ "no-cost", "Shares only", verdict,
					      xstrdup("they show where the time moved, not whether it is slower.") };
	const struct cost_words *words = words_of(&diff->cost);
	struct verdict_text text = { .tone = verdict, .finding = describe_ratio(total, words) };
	if (!total->has_interval) {
		text.code = "noise-unknown";
		text.headline = "The noise is unknown";
		text.tone = VERDICT_UNKNOWN;
		text.advice = xstrdup("One run cannot show how much runs vary. Compare several a side.");
		return text;
	}
	if (wall_time_contradicts(diff)) {
		text.advice = describe_wall_time(&diff->cost.wall_ns);
		words = &count_words;
	}
	if (verdict == VERDICT_SAME) {
		text.code = "same";
		text.headline = "Within noise";
		if (!text.advice && !diff->has_gate && total->high / total->low > WIDE_INTERVAL)
			text.advice = xstrdup("The runs vary too much to say that nothing changed. Use more runs.");
	} else if (verdict == VERDICT_SLOWER) {
		text.code = "slower";
		text.headline = words->more;
	} else {
		text.code = "faster";
		text.headline = words->less;
	}
	return text;
}

static char *describe_gate(const struct ratio *total, double allowed)
{
	if (ratio_exceeds(total, allowed))
		return xasprintf("The gate fails: it allows %g%% more.", 100 * allowed);
	if (total->high <= 1 + allowed)
		return xasprintf("The gate passes: it allows %g%% more.", 100 * allowed);
	return xasprintf("The gate passes, but the noise could hide more than the %g%% that it allows. Use more runs.",
			 100 * allowed);
}

struct verdict_text verdict_text_make(const struct diff *diff)
{
	struct verdict_text text = describe_cost(diff);
	if (diff->has_gate && ratio_verdict(&diff->cost.total) != VERDICT_UNKNOWN)
		text.gate = describe_gate(&diff->cost.total, diff->allowed);
	return text;
}

void verdict_text_clear(struct verdict_text *text)
{
	free(text->finding);
	free(text->advice);
	free(text->gate);
}
