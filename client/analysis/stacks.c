#include "client/analysis/stacks.h"

#include "client/render/text_page.h"

void stacks_add_location(const struct profile *profile, uint32_t location, stack_frame_vec *frames)
{
	const Hotasm__Profile *data = profile->data;
	uint32_t frame = data->location_frames[location];
	for (; frame && data->frame_parents[frame]; frame = data->frame_parents[frame])
		vec_add(frames, { data->frame_methods[frame], frame, location });
	vec_add(frames, { profile_code_at(profile, location)->method, frame, location });
}

void stacks_expand(const struct profile *profile, uint32_t stack, stack_frame_vec *frames)
{
	for (frames->count = 0; stack; stack = profile->data->stack_parents[stack])
		stacks_add_location(profile, profile->data->stack_locations[stack], frames);
}

void stacks_totals(const struct summary *summary, struct tally_table *ret)
{
	_cleanup_vec_ stack_frame_vec frames = { 0 };
	/* A method that recurses counts once in each stack. */
	_cleanup_free_ uint32_t *last_stack = xcalloc(summary->profile->method_names.count, sizeof(*last_stack));
	vec_foreach(row, &summary->stacks.rows) {
		stacks_expand(summary->profile, row->key[0], &frames);
		vec_foreach(frame, &frames) {
			if (last_stack[frame->method] != row->key[0])
				tally_add(tally_table_at(ret, frame->method, 0, 0), &row->tally);
			last_stack[frame->method] = row->key[0];
		}
	}
	tally_table_sort(ret);
}

void stacks_callers(const struct summary *summary, const struct region *region, struct tally_table *ret)
{
	const Hotasm__Profile *data = summary->profile->data;
	vec_foreach(row, &summary->stacks.rows) {
		uint32_t location = data->stack_locations[row->key[0]], caller = data->stack_parents[row->key[0]];
		uint32_t offset = data->location_offsets[location];
		if (caller && data->location_codes[location] == region->code && offset >= region->start &&
		    offset < MAX(region->end, 1))
			tally_add(tally_table_at(ret, data->stack_locations[caller], 0, 0), &row->tally);
	}
	tally_table_sort(ret);
}

char *stacks_location_text(const struct profile *profile, uint32_t location)
{
	const Hotasm__Profile *data = profile->data;
	uint32_t frame = data->location_frames[location], method = profile_code_at(profile, location)->method;
	if (frame == 0)
		return xstrdup(profile_method(profile, method));
	_cleanup_free_ char *text = page_frame_text(profile, data->frame_methods[frame], data->frame_files[frame],
						    data->frame_lines[frame]);
	return data->frame_parents[frame] ? xasprintf("%s, inlined in %s", text, profile_method(profile, method))
					  : take_ptr(text);
}

const char *stacks_state_name(uint32_t state)
{
	static const char *const names[] = { "running", "sleeping", "disk", "stopped" };
	return names[state];
}
