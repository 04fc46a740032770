/* What push is to do, checked, from its flags and from OpenTelemetry's environment variables. */
#pragma once

#include "client/commands/options.h"
#include "client/commands/push/http.h"

struct push_settings {
	uint64_t interval_ns, queue_bytes;
	struct export_settings export;
	struct http_settings http;

	/* What those two point to. */
	VEC(struct export_label) labels;
	header_vec headers;
};

/* Returns 0 or -EINVAL. *settings borrows from the options, must not be moved, and must be cleared in any case. */
int push_settings_read(const struct options *options, struct push_settings *settings, struct failure *failure);
void push_settings_clear(struct push_settings *settings);
