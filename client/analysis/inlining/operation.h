/* Which instructions of a listing are shown with their Java bytecode, such as "*getfield size". */
#pragma once

#include "client/analysis/code/listing.h"

/* The text for an instruction, or NULL. It begins with "~" if it is approximate. The caller frees it. */
char *operation_text(const struct profile *profile, const struct profile_code *code,
		     const struct instruction *instruction);
