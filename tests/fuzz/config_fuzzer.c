/* The input is hotasmd.conf. */
#include "tests/fuzz/fuzz.h"

#include <grp.h>
#include <pwd.h>

#include "daemon/service/policy/config.h"

/* No name is looked up: a directory service must not be asked about millions of made-up ones. */
struct passwd *getpwnam(const char *name)
{
	return NULL;
}

struct group *getgrnam(const char *name)
{
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct failure failure;
	_cleanup_(config_freep) struct config *config = NULL;
	if (config_parse("file", cursor_of(data, size), &config, &failure) < 0) {
		assert(starts_with(failure.message, "file:"));
		return 0;
	}
	const struct user_limits *limits = config_user(config, 7);
	assert(limits->events <= MAX_EVENTS && limits->trial.stack_bytes <= MAX_STACK_BYTES &&
	       limits->requests_per_second > 0 && config_machine(config)->samples_per_second > 0);
	return 0;
}
