#include "client/profile/code_tables.h"

#define copy_column(to, from, name) ((to)->n_##name = (from)->n_##name, (to)->name = (from)->name)

static void pack_with_tables(Hotasm__Profile message, const struct profile *owner, byte_vec *out)
{
	const Hotasm__Profile *tables = owner->data;
	message.strings = tables->strings;
	copy_column(&message, tables, caveats);
	copy_column(&message, tables, method_names);
	copy_column(&message, tables, method_signatures);
	copy_column(&message, tables, frame_methods);
	copy_column(&message, tables, frame_files);
	copy_column(&message, tables, frame_lines);
	copy_column(&message, tables, frame_bytecodes);
	copy_column(&message, tables, frame_parents);
	copy_column(&message, tables, frame_operations);
	copy_column(&message, tables, location_codes);
	copy_column(&message, tables, location_offsets);
	copy_column(&message, tables, location_frames);
	vec_reserve(out, hotasm__profile__get_packed_size(&message));
	out->count += hotasm__profile__pack(&message, out->items + out->count);
	contents_pack_codes(&owner->contents, out);
}

void code_tables_pack(const struct profile *profile, byte_vec *out)
{
	pack_with_tables((Hotasm__Profile)HOTASM__PROFILE__INIT, profile, out);
}

int code_tables_parse(const struct profile *asked, struct cursor answer, struct profile **ret)
{
	struct failure failure;
	_cleanup_vec_ byte_vec file = { 0 };
	_cleanup_(profile_freep) struct profile *tables = NULL;
	profile_file_make(asked->trial, answer, &file);
	if (profile_parse(cursor_of(file.items, file.count), &tables, &failure) < 0)
		return -EBADMSG;
	/* The rest of the profile refers to strings, locations and caveats by their indexes. */
	ProtobufCBinaryData before = asked->data->strings, after = tables->data->strings;
	if (after.len < before.len || (before.len > 0 && memcmp(after.data, before.data, before.len) != 0))
		return -EBADMSG;
	if (tables->location_count != asked->location_count || tables->caveats.count < asked->caveats.count)
		return -EBADMSG;
	*ret = take_ptr(tables);
	return 0;
}

void code_tables_make_file(const struct profile *profile, const struct profile *tables, byte_vec *out)
{
	_cleanup_vec_ byte_vec packed = { 0 };
	pack_with_tables(*profile->data, tables, &packed);
	contents_pack_counts(&profile->contents, &packed);
	profile_file_compress(profile->trial, cursor_of(packed.items, packed.count), 1, out);
}
