/* Writes the locations that a profile reaches, and the codes and windows in which they lie. They go by code and then by
 * offset, which makes their columns a third smaller than in the order of their first samples. */
#pragma once

#include "daemon/resolver/profile/writer/code_writer.h"

struct location_writer;

struct location_writer *location_writer_new(struct reached_rows *names, struct compressor *compressor);
void location_writer_free(struct location_writer *writer);

/* Writes those that is_reached marks, unless they have been written. Cold code is cut only if may_cut. */
void location_writer_write(struct location_writer *writer, const uint8_t *is_reached, const struct heat *heat,
			   bool may_cut);

/* Writes every code whole and every location, under their ids. The catalog must have freed none. */
void location_writer_write_all(struct location_writer *writer);

/* For each location of the catalog, its row plus 1, or 0. It is valid until the next write. */
const uint32_t *location_writer_rows(const struct location_writer *writer);

/* Whether what has been written is no base for a range with this heat: a location has been named since, a code has been
 * renamed, or one that was cut has turned hot. */
bool location_writer_is_outdated(const struct location_writer *writer, const struct heat *heat);
