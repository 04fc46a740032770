#include "client/analysis/source/own_code.h"

#include "common/map.h"

struct own_code {
	const struct profile *profile;
	struct source_search *search;
	VEC(struct source_place *) places;
	struct map by_file;             /* file, hash of the package -> place */
	struct source_place **by_frame; /* NULL for a frame that has not been asked about */
};

struct own_code *own_code_new(const struct profile *profile, const struct view *view)
{
	struct own_code *own = xcalloc(1, sizeof(*own));
	own->profile = profile;
	own->search = source_search_new(profile, view);
	own->by_frame = xcalloc(MAX(profile->frame_count, 1), sizeof(struct source_place *));
	return own;
}

void own_code_free(struct own_code *own)
{
	if (!own)
		return;
	vec_foreach(place, &own->places) {
		free((*place)->path);
		free((*place)->rival);
		free(*place);
	}
	vec_free(&own->places);
	map_clear(&own->by_file);
	free(own->by_frame);
	source_search_free(own->search);
	free(own);
}

/* The package of a JVM method, with its last dot; NULL for any other frame. */
static char *package_of(const struct profile *profile, const struct profile_frame *frame)
{
	const char *file = profile_string(profile, frame->file), *method = profile_method(profile, frame->method);
	if (strchr(file, '/') || (frame->bytecode_index < 0 && !ends_with(file, ".java")))
		return NULL;
	char *package = xstrndup(method, strcspn(method, ":$+(")), *last_dot = strrchr(package, '.');
	*(last_dot ? last_dot + 1 : package) = '\0';
	return package;
}

const struct source_place *own_code_place(struct own_code *own, uint32_t id)
{
	if (own->by_frame[id])
		return own->by_frame[id];
	struct profile_frame frame = profile_frame(own->profile, id);
	_cleanup_free_ char *package = id ? package_of(own->profile, &frame) : NULL;
	uint64_t package_hash = package ? hash_bytes(package, strlen(package)) : 0;
	struct source_place *place = map_get_pointer(&own->by_file, frame.file, package_hash);
	if (!place) {
		place = *vec_add(&own->places, xcalloc(1, sizeof(*place)));
		*place = source_search_find(own->search, frame.file, package);
		map_put_pointer(&own->by_file, frame.file, package_hash, place);
	}
	own->by_frame[id] = place;
	return place;
}

bool own_code_has_frame(struct own_code *own, uint32_t frame)
{
	return frame != 0 && own_code_place(own, frame)->status == SOURCE_OWN;
}

uint32_t own_code_innermost(struct own_code *own, uint32_t id)
{
	while (id != 0) {
		struct profile_frame frame = profile_frame(own->profile, id);
		if (frame.line != 0 && own_code_has_frame(own, id))
			return id;
		id = frame.parent;
	}
	return 0;
}

const struct source_search *own_code_search(const struct own_code *own)
{
	return own->search;
}
