/* A profile's tables of code: its strings, methods, inline frames, caveats, codes and locations. The symbolizer gets
 * these and answers with new ones. It never sees the threads, stacks or counts, so it cannot change them. */
#pragma once

#include "client/profile/profile.h"

/* Appends the tables as a packed Profile. */
void code_tables_pack(const struct profile *profile, byte_vec *out);

/* Checks the symbolizer's answer to the tables of `asked`, and gives it as a profile that has nothing else. Returns
 * -EBADMSG unless it keeps every string and as many locations. */
int code_tables_parse(const struct profile *asked, struct cursor answer, struct profile **ret);

/* Appends the file of a profile in which `tables`, from code_tables_parse(), replace its own. */
void code_tables_make_file(const struct profile *profile, const struct profile *tables, byte_vec *out);
