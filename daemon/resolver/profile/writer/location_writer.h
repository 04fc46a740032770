/* Writes the locations that a profile reaches, and the codes and windows in which they lie. They go by code and then by
 * offset, which makes their columns a third smaller than in the order of their first samples.
 *
 * When a profile is extended, its locations keep their rows, and new ones follow. But their columns are written anew,
 * as are the windows. So a code that has changed, or was cut and has turned warm, is simply written again, and its
 * locations move there. */
#pragma once

#include "daemon/resolver/profile/writer/code_writer.h"

struct location_writer;

struct location_writer *location_writer_new(struct reached_rows *names, struct compressor *compressor);
void location_writer_free(struct location_writer *writer);

/* Has location_writer_add() write again the codes that were mere callers and have samples now, and if `wants_latest`
 * also those that have gained a line, a note or anything else. Returns false if a code has been renamed: its old row
 * would stay in the profile, where a report could take a callee's name from it. */
bool location_writer_forget_changed(struct location_writer *writer, bool wants_latest);

/* Adds the locations that is_reached marks, and writes the codes that the profile lacks. `heat` is of all its samples.
 * Cold code is cut only if may_cut. Returns false if a written code has lost all its locations to others, as nameless
 * code does when it is named. */
bool location_writer_add(struct location_writer *writer, const uint8_t *is_reached, const struct heat *heat,
			 bool may_cut);

/* Adds every location and writes every code whole, under their ids. The catalog must have freed none. */
void location_writer_add_all(struct location_writer *writer);

/* For each location of the catalog, its row plus 1, or 0. It is valid until more are added. */
const uint32_t *location_writer_rows(const struct location_writer *writer);

/* Writes the windows, and the columns of all the profile's locations, once after each addition. */
void location_writer_finish(struct location_writer *writer);
