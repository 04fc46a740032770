#include "daemon/sampler/sampler.h"

int main(void)
{
	return sampler_run();
}
