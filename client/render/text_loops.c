#include "client/render/sections.h"

void text_loops_print(const struct page *page)
{
}
