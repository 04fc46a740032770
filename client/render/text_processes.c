#include "client/render/sections.h"

void text_processes_print(const struct page *page)
{
}
