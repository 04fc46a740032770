/* hotasm-sampler, which the service starts once for each trial. See sampler.h. */

#include "daemon/sampler/sampler.h"

int main(void)
{
	return sampler_run();
}
