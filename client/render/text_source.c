#include "client/render/sections.h"

void text_source_print(const struct page *page)
{
}
