#include "client/render/render.h"

void trace_report_print(const struct analysis *analysis, FILE *out)
{
}
