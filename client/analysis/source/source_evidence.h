/* Whether a file's text could be what a profile's file was compiled from. Many projects have a util.c or a src/lib.rs,
 * so a file that was found by the tail of its path must also hold the functions that the profile places in it. */
#pragma once

#include "client/profile/profile.h"

struct source_evidence *source_evidence_new(const struct profile *profile);
void source_evidence_free(struct source_evidence *evidence);

/* `file` is a string id. A strict test wants half of the file's functions to be named in the text, and all its lines to
 * exist; a lenient one wants one function. Macros and compilers make functions that no text names. */
bool source_evidence_fits(const struct source_evidence *evidence, uint32_t file, const char *text, bool is_strict);

/* Whether Java, Kotlin or Scala text declares a package, given with its last dot, or "" for none. */
bool source_evidence_declares_package(const char *text, const char *package);
