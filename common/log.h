/* Logging and failures. A log call writes one line to standard error, after the program's name. The line is sanitized,
 * so its arguments may be untrusted. */
#pragma once

#include "common/base.h"

void log_error(const char *format, ...) _printf_(1);
void log_warning(const char *format, ...) _printf_(1);
void log_info(const char *format, ...) _printf_(1);

/* Logs an error and gives `code`, for "return log_failure(r, ...)". */
#define log_failure(code, ...) \
	({ \
		int failure_ = (code); \
		log_error(__VA_ARGS__); \
		failure_; \
	})

/* Why something failed, in words for the user, carried up to whoever reports it. */
struct failure {
	char message[768];
};

void failure_describe(struct failure *failure, const char *format, ...) _printf_(2);

/* Describes a failure and gives `code`, for "return fail(failure, r, ...)". */
#define fail(failure, code, ...) \
	({ \
		int failure_ = (code); \
		failure_describe(failure, __VA_ARGS__); \
		failure_; \
	})
