#include "daemon/sampler/collectors/ticker.h"

uint64_t ticker_take(struct ticker *ticker, uint64_t now_ns, uint64_t interval_ns)
{
	if (ticker->due_ns == 0)
		ticker->due_ns = ticker->covered_until_ns = now_ns;
	uint64_t missed = (now_ns - ticker->due_ns) / interval_ns;
	uint64_t weight_ns = (1 + missed) * interval_ns;
	ticker->covered_until_ns += weight_ns;
	ticker->due_ns = ticker->covered_until_ns + (uint64_t)(erand48(ticker->random) * (double)interval_ns);
	return weight_ns;
}

void ticker_postpone(struct ticker *ticker, uint64_t ns)
{
	if (ticker->due_ns == 0)
		return;
	ticker->due_ns += ns;
	ticker->covered_until_ns += ns;
}
