/* The marks that tie a listing to the rows of --show loops. */
#pragma once

#include "client/render/text_page.h"

/* What a listing says beside an instruction that begins or closes a hot loop, or NULL. The caller frees it. */
char *text_loops_mark(const struct page *page, uint32_t code, uint32_t offset);
