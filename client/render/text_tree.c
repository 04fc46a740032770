#include "client/render/sections.h"

void text_tree_print(const struct page *page)
{
}
