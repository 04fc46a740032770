#include "common/log.h"

#include "common/text.h"

__attribute__((format(printf, 2, 0))) static void log_line(const char *level, const char *format, va_list arguments)
{
	_cleanup_free_ char *raw = xvasprintf(format, arguments);
	_cleanup_free_ char *line = text_sanitize(raw);
	fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, level, line);
}

void log_error(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	log_line("", format, arguments);
	va_end(arguments);
}

void log_warning(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	log_line("warning: ", format, arguments);
	va_end(arguments);
}

void log_info(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	log_line("", format, arguments);
	va_end(arguments);
}

void failure_describe(struct failure *failure, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(failure->message, sizeof(failure->message), format, arguments);
	va_end(arguments);
}
