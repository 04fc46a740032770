#include "daemon/sampler/collectors/governor.h"

#include <stdio.h>

#define WINDOW_NS (100 * NS_PER_MS)
#define MAX_RATIO (1U << 20)
#define FEWEST_TO_JUDGE_BY 16

static void judge_window(struct governor *governor, uint64_t time_ns)
{
	uint64_t length_ns = MAX(time_ns - MIN(governor->window_ns, time_ns), 1);
	governor->offered_per_second = (uint64_t)((double)governor->offered * NS_PER_S / (double)length_ns);
	/* The ratio is lowered only with an eighth of the allowance to spare, so that it does not oscillate at a rate
	 * near the limit. */
	uint64_t needed = governor->offered_per_second, allowed = governor->allowed_per_second;
	while (governor->ratio > 1 && needed + needed / 8 <= allowed * (governor->ratio / 2))
		governor->ratio /= 2;
	while (governor->ratio < MAX_RATIO && needed > allowed * governor->ratio)
		governor->ratio *= 2;
	governor->highest_ratio = MAX(governor->highest_ratio, governor->ratio);
	governor->window_ns = time_ns;
	governor->offered = governor->kept = 0;
}

void governor_advance(struct governor *governor, uint64_t time_ns)
{
	if (time_ns >= governor->window_ns + WINDOW_NS)
		judge_window(governor, time_ns);
}

static uint32_t next_random(struct governor *governor)
{
	governor->random = governor->random * 6364136223846793005 + 1442695040888963407;
	return (uint32_t)(governor->random >> 32);
}

uint32_t governor_admit(struct governor *governor, const struct sample *sample)
{
	governor_advance(governor, sample->time_ns);
	/* End the window early once it has kept twice its allowance, so that a sudden flood is cut down at once. */
	if (governor->kept > FEWEST_TO_JUDGE_BY + governor->allowed_per_second / (NS_PER_S / WINDOW_NS) * 2)
		judge_window(governor, sample->time_ns);

	uint32_t already = 1U << sample->sampling_shift;
	governor->offered += already;
	if (already < governor->ratio && next_random(governor) % (governor->ratio / already) != 0)
		return 0;
	governor->kept++;
	return MAX(already, governor->ratio);
}

uint64_t governor_kept_per_second(const struct governor *governor)
{
	return governor->offered_per_second / governor->ratio;
}

void governor_warn(const struct governor *governor, uint32_t frequency_hz, struct send_queue *queue)
{
	char lowest[32] = "";
	if (governor->highest_ratio == 1)
		return;
	if (frequency_hz)
		snprintf(lowest, sizeof(lowest), ", or %.4g Hz", (double)frequency_hz / governor->highest_ratio);
	send_queue_warn(queue, "frequency-lowered",
			"To stay within the machine's limit \"samples-per-second\", the frequency was lowered, at its "
			"lowest to one sample in %u%s. The weights make up for it, so the shares hold. %s.",
			governor->highest_ratio, lowest, frequency_hz ? "Lower --frequency" : "Raise --period");
}
