/* Writes Profile.epochs. A passing boundary is none in the file, so a row there may stand for several epochs, and keeps
 * its number when they are joined. */
#pragma once

#include "daemon/resolver/profile/epochs.h"
#include "daemon/resolver/profile/writer/reached_rows.h"

/* The row of an epoch of the range, or of the one that would follow it. */
uint32_t epoch_writer_row(struct epoch_range range, size_t index);

uint32_t epoch_writer_row_count(struct epoch_range range);

/* Whether the range is what a profile without epochs stands for. */
bool epoch_writer_is_plain(struct epoch_range range);

/* Writes nothing for a plain range. */
void epoch_writer_write(struct epoch_range range, struct reached_rows *names, struct compressor *compressor);
