/* The contents of a perf ring, as the root sampler parses them. */
#include "daemon/sampler/events/perf_records.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_of(data, size);
	for (struct ring_record record; perf_record_parse(&input, &record) == 0;) {
		struct sideband_record sideband;
		if (perf_record_parse_sideband(&record, &sideband) == 0 && sideband.text)
			assert(strlen(sideband.text) < record.body.left &&
			       sideband.mapping.start <= sideband.mapping.end);

		struct registers registers = { 0 };
		struct cursor stack = cursor_of(record.body.at, 0);
		perf_record_parse_stack(record.body, &registers, &stack);
		assert(stack.at + stack.left <= record.body.at + record.body.left);
	}
	return 0;
}
