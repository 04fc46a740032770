#include "daemon/resolver/profile/writer/epoch_writer.h"

#include "proto/profile.pb-c.h"

uint32_t epoch_writer_row(struct epoch_range range, size_t index)
{
	uint32_t row = 0;
	for (size_t i = 0; i < index; i++)
		row += range.items[i].boundary == BOUNDARY_LASTING;
	return row;
}

uint32_t epoch_writer_row_count(struct epoch_range range)
{
	return range.count ? epoch_writer_row(range, range.count - 1) + 1 : 0;
}

bool epoch_writer_is_plain(struct epoch_range range)
{
	return epoch_writer_row_count(range) == 1 && range.items->start_ns == 0 && !range.items->label;
}

void epoch_writer_write(struct epoch_range range, struct reached_rows *names, struct compressor *compressor)
{
	if (epoch_writer_is_plain(range))
		return;
	for (size_t i = 0; i < range.count; i++) {
		const struct epoch *first = &range.items[i];
		while (i + 1 < range.count && range.items[i].boundary == BOUNDARY_PASSING)
			i++;
		Hotasm__Epoch out = HOTASM__EPOCH__INIT;
		out.label = first->label ? reached_string(names, catalog_string(names->catalog, first->label)) : 0;
		out.start_ns = first->start_ns;
		out.end_ns = range.items[i].end_ns;
		out.paused_ns = first->paused_ns;
		compressor_add_element(compressor, "epochs", &out.base);
	}
}
