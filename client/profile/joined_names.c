#include "client/profile/joined_names.h"

static uint32_t add_method(struct joined_names *names, uint32_t name, uint32_t signature)
{
	vec_add(&names->method_names, name);
	vec_add(&names->method_signatures, signature);
	return (uint32_t)names->method_names.count - 1;
}

static uint32_t add_frame(struct joined_names *names, struct profile_frame frame)
{
	vec_add(&names->frame_methods, frame.method);
	vec_add(&names->frame_files, frame.file);
	vec_add(&names->frame_lines, frame.line);
	vec_add(&names->frame_bytecodes, frame.bytecode_index);
	vec_add(&names->frame_parents, frame.parent);
	vec_add(&names->frame_operations, frame.operation);
	return (uint32_t)names->frame_methods.count - 1;
}

static uint32_t add_caveat(struct joined_names *names, uint32_t code, uint32_t message)
{
	Hotasm__Warning caveat = HOTASM__WARNING__INIT;
	caveat.code = code;
	caveat.message = message;
	vec_add(&names->caveats, xcopy(&caveat, sizeof(caveat)));
	return (uint32_t)names->caveats.count - 1;
}

static void add_methods(struct joined_names *names, struct join_part *part)
{
	const Hotasm__Profile *data = part->profile->data;
	vec_at(&part->methods, 0);
	for (size_t i = 1; i < data->n_method_names; i++) {
		uint32_t name = part->strings.items[data->method_names[i]];
		uint32_t signature = part->strings.items[data->method_signatures[i]];
		if (!map_get(&names->method_rows, name, signature))
			map_put(&names->method_rows, name, signature, add_method(names, name, signature));
		vec_add(&part->methods, (uint32_t)map_get(&names->method_rows, name, signature));
	}
}

static void add_frames(struct joined_names *names, struct join_part *part)
{
	vec_at(&part->frames, 0);
	for (uint32_t i = 1; i < part->profile->frame_count; i++) {
		struct profile_frame frame = profile_frame(part->profile, i);
		frame.method = part->methods.items[frame.method];
		frame.file = part->strings.items[frame.file];
		frame.parent = part->frames.items[frame.parent];
		frame.operation = part->strings.items[frame.operation];
		uint64_t place = (uint64_t)frame.method << 32 | frame.parent, hash = hash_bytes(&frame, sizeof(frame));
		uint32_t row = (uint32_t)map_get(&names->frame_rows, place, hash);
		if (row == 0) {
			row = add_frame(names, frame);
			map_put(&names->frame_rows, place, hash, row);
		}
		vec_add(&part->frames, row);
	}
}

static void add_caveats(struct joined_names *names, struct join_part *part)
{
	const Hotasm__Profile *data = part->profile->data;
	vec_at(&part->caveats, 0);
	for (size_t i = 1; i < data->n_caveats; i++) {
		uint32_t code = part->strings.items[data->caveats[i]->code];
		uint32_t message = part->strings.items[data->caveats[i]->message];
		if (!map_get(&names->caveat_rows, code, message))
			map_put(&names->caveat_rows, code, message, add_caveat(names, code, message));
		vec_add(&part->caveats, (uint32_t)map_get(&names->caveat_rows, code, message));
	}
}

void joined_names_add(struct joined_names *names, const struct profile *profile, struct join_part *ret)
{
	if (names->caveats.count == 0) {
		add_method(names, 0, 0);
		add_frame(names, (struct profile_frame){ .bytecode_index = -1 });
		add_caveat(names, 0, 0);
	}
	*ret = (struct join_part){ profile };
	vec_foreach(text, &profile->strings)
		vec_add(&ret->strings, string_table_add(&names->strings, *text));
	vec_at(&ret->strings, 0);
	add_methods(names, ret);
	add_frames(names, ret);
	add_caveats(names, ret);
}

void joined_names_write(struct joined_names *names, Hotasm__Profile *message)
{
	for (uint32_t id = 0; id < string_table_count(&names->strings); id++) {
		const char *text = string_table_get(&names->strings, id);
		vec_append(&names->packed_strings, text, strlen(text) + 1);
	}
	message->strings = (ProtobufCBinaryData){ names->packed_strings.count, names->packed_strings.items };
	set_column(message, method_names, &names->method_names);
	set_column(message, method_signatures, &names->method_signatures);
	set_column(message, frame_methods, &names->frame_methods);
	set_column(message, frame_files, &names->frame_files);
	set_column(message, frame_lines, &names->frame_lines);
	set_column(message, frame_bytecodes, &names->frame_bytecodes);
	set_column(message, frame_parents, &names->frame_parents);
	set_column(message, frame_operations, &names->frame_operations);
	set_column(message, caveats, &names->caveats);
}

void joined_names_clear(struct joined_names *names)
{
	string_table_clear(&names->strings);
	vec_free(&names->packed_strings);
	vec_free(&names->method_names);
	vec_free(&names->method_signatures);
	vec_free(&names->frame_methods);
	vec_free(&names->frame_files);
	vec_free(&names->frame_lines);
	vec_free(&names->frame_bytecodes);
	vec_free(&names->frame_parents);
	vec_free(&names->frame_operations);
	vec_foreach(caveat, &names->caveats)
		free(*caveat);
	vec_free(&names->caveats);
	map_clear(&names->method_rows);
	map_clear(&names->frame_rows);
	map_clear(&names->caveat_rows);
}

void join_part_clear(struct join_part *part)
{
	vec_free(&part->strings);
	vec_free(&part->methods);
	vec_free(&part->frames);
	vec_free(&part->caveats);
}
