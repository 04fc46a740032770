#include "client/analysis/warnings/warning_list.h"

#include <stdarg.h>

void warnings_add(warning_vec *warnings, const char *code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vec_add(warnings, { code, xvasprintf(format, arguments) });
	va_end(arguments);
}

void warnings_clear(warning_vec *warnings)
{
	vec_foreach(warning, warnings)
		free(warning->message);
	vec_free(warnings);
}
