/* The warnings of one report, in the order in which it shows them. */
#pragma once

#include "common/base.h"

struct report_warning {
	const char *code; /* a stable word for scripts, such as "few-samples" */
	char *message;
};

typedef VEC(struct report_warning) warning_vec;

/* `code` is borrowed, and must outlive the list. */
void warnings_add(warning_vec *warnings, const char *code, const char *format, ...) _printf_(3);
void warnings_clear(warning_vec *warnings);
