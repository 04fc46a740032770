#include "client/analysis/names/short_names.h"

#include "client/analysis/names/name_syntax.h"
#include "client/analysis/names/script_place.h"
#include "common/string_table.h"

/* A name up to this long reads well with its arguments and parameters. */
#define MAX_PLAIN_NAME_BYTES 48
/* What may be added to a bare name to tell it from others, so that the result still fits a row of a table. */
#define MAX_DETAIL_BYTES 56
#define SEVERAL_OWNERS UINT32_MAX
/* After so many searches for the names that are like one, it is cheaper to index all the rest. */
#define MAX_SEARCHES 256
#define LONG_NAME_BYTES 128

/* What is known of one text. A text can be a full name, the bare form of some, and the short form of one. */
struct entry {
	uint32_t short_form;  /* of a full name, once chosen */
	uint32_t bare_form;   /* of a full name */
	uint32_t next_alike;  /* the next full name with the same bare form */
	uint32_t first_alike; /* of a bare form */
	uint32_t owner;       /* the full name that this text stands for */
	uint32_t rank; /* of a full name: its place among the profile's names, which orders those that read alike */
};

/* A name of a profile that has no entry yet. Most never need one, since they are like no name that is shown. */
struct waiting_name {
	const char *text;
	uint64_t letters; /* see letters_of() */
	uint32_t rank;
};

struct short_names {
	const struct profile *profile;
	bool keeps_full_names, is_indexed;
	struct string_table texts;
	VEC(struct entry) entries; /* by the id of the text */
	VEC(struct waiting_name) waiting;
	uint32_t next_rank, searches;
};

/* A full name that has no short form yet, and the form that it would like. */
struct claim {
	uint32_t name, rank;
	char *form;
};

typedef VEC(struct claim) claim_vec;

struct short_names *short_names_new(const struct profile *profile, const struct view *view)
{
	struct short_names *names = xcalloc(1, sizeof(*names));
	names->profile = profile;
	names->keeps_full_names = view->has_full_names;
	return names;
}

void short_names_free(struct short_names *names)
{
	if (!names)
		return;
	string_table_clear(&names->texts);
	vec_free(&names->entries);
	vec_free(&names->waiting);
	free(names);
}

static uint32_t add_text(struct short_names *names, const char *text)
{
	uint32_t id = string_table_add(&names->texts, text);
	(void)vec_at(&names->entries, id);
	return id;
}

/* The length of a name without what a branch target has after it, such as "+0x10" or "@plt". */
static size_t length_without_suffixes(const char *name)
{
	static const char *const suffixes[] = { "@plt", "@got", ".cold" };
	const char *plus = strrchr(name, '+');
	bool has_offset = plus && starts_with(plus, "+0x") && !plus[3 + strspn(plus + 3, "0123456789abcdef")];
	size_t length = has_offset ? (size_t)(plus - name) : strlen(name);
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		size_t size = strlen(suffixes[i]);
		if (length > size && memcmp(name + length - size, suffixes[i], size) == 0)
			length -= size;
	}
	return length;
}

static uint32_t add_name(struct short_names *names, const char *text, uint32_t rank)
{
	_cleanup_free_ char *name = xstrndup(text, length_without_suffixes(text));
	uint32_t id = add_text(names, name);
	if (id == 0)
		return id;
	if (names->entries.items[id].bare_form) {
		names->entries.items[id].rank = MIN(names->entries.items[id].rank, rank);
		return id;
	}
	_cleanup_free_ char *bare_text = name_rewrite(name, NAME_BARE);
	uint32_t bare = add_text(names, bare_text);
	struct entry *entries = names->entries.items;
	entries[id].owner = id;
	entries[id].rank = rank;
	entries[id].bare_form = bare;
	entries[id].next_alike = entries[bare].first_alike;
	entries[bare].first_alike = id;
	return id;
}

/* A set of the bytes of a text, in which some bytes share a bit. */
static uint64_t letters_of(const char *text)
{
	uint64_t letters = 0;
	for (; *text; text++)
		letters |= 1ULL << (*text & 63);
	return letters;
}

/* Many methods of a crafted profile can share one long name, which is then read only once. */
static void add_waiting(struct short_names *names, const char *text, struct map *long_texts)
{
	if (strnlen(text, LONG_NAME_BYTES) == LONG_NAME_BYTES) {
		if (map_get(long_texts, (uintptr_t)text, 0))
			return;
		map_put(long_texts, (uintptr_t)text, 0, true);
	}
	vec_add(&names->waiting, { text, letters_of(text), names->next_rank++ });
}

void short_names_add_profile(struct short_names *names, const struct profile *profile)
{
	_cleanup_(map_clear) struct map long_texts = { 0 };
	vec_reserve(&names->waiting, profile->method_names.count + profile->target_names.count);
	vec_foreach(name, &profile->method_names)
		add_waiting(names, *name, &long_texts);
	vec_foreach(string, &profile->target_names)
		add_waiting(names, profile_string(profile, *string), &long_texts);
}

static bool is_subsequence(const char *part, const char *text)
{
	for (; *part; part++, text++) {
		text = *text == *part ? text : strchr(text, *part);
		if (!text)
			return false;
	}
	return true;
}

/* Gives entries to all the names that have a bare form, or that read like a longer form of it. A form is made by
 * leaving bytes out, so each of those names has the bytes of the bare form in their order. */
static void add_names_like(struct short_names *names, uint32_t bare_form)
{
	const char *bare = names->searches++ < MAX_SEARCHES ? string_table_get(&names->texts, bare_form) : "";
	uint64_t letters = letters_of(bare);
	for (size_t i = names->waiting.count; i-- > 0;) {
		struct waiting_name *name = &names->waiting.items[i];
		if ((name->letters & letters) != letters || !is_subsequence(bare, name->text))
			continue;
		add_name(names, name->text, name->rank);
		*name = names->waiting.items[--names->waiting.count];
	}
}

static int compare_claims(const void *a, const void *b)
{
	const struct claim *x = a, *y = b;
	int order = strcmp(x->form, y->form);
	return order ? order : COMPARE(x->rank, y->rank);
}

/* Gives each name the form that it claims, unless that is too long or another name has or claims it. The names that
 * get none stay in `claims`. */
static void grant(struct short_names *names, claim_vec *claims, size_t max_bytes)
{
	vec_sort(claims, compare_claims);
	size_t kept = 0;
	bool is_like_previous = false;
	for (size_t i = 0; i < claims->count; i++) {
		struct claim claim = claims->items[i];
		bool is_like_next = i + 1 < claims->count && streq(claim.form, claims->items[i + 1].form);
		bool is_eligible = !is_like_previous && !is_like_next && strlen(claim.form) <= max_bytes;
		uint32_t form = is_eligible ? add_text(names, claim.form) : 0;
		struct entry *entries = names->entries.items;
		if (form && (entries[form].owner == 0 || entries[form].owner == claim.name)) {
			entries[form].owner = claim.name;
			entries[claim.name].short_form = form;
		} else {
			claims->items[kept++] = (struct claim){ claim.name, claim.rank };
		}
		free(claim.form);
		is_like_previous = is_like_next;
	}
	claims->count = kept;
}

static void claim_detail(const struct short_names *names, claim_vec *claims, struct name_detail detail)
{
	vec_foreach(claim, claims)
		claim->form = name_rewrite(string_table_get(&names->texts, claim->name), detail);
}

static size_t common_length(const char *a, const char *b)
{
	size_t length = 0;
	while (a[length] && a[length] == b[length])
		length++;
	return length;
}

/* The word at a position of a name, or else the next one. A lambda's number is part of its word. */
static char *word_at(const char *name, size_t at)
{
	while (name[at] && !name_is_word_byte(name[at]))
		at++;
	size_t end = at;
	while (at > 0 && (name_is_word_byte(name[at - 1]) || name[at - 1] == '#'))
		at--;
	while (name_is_word_byte(name[end]) || name[end] == '#')
		end++;
	return xstrndup(name + at, end - at);
}

/* Claims "bare<…word…>", with the word at which a name parts from the one most like it. */
static void claim_difference(const struct short_names *names, claim_vec *claims, const char *bare)
{
	claim_detail(names, claims, (struct name_detail){ UINT_MAX, true });
	vec_sort(claims, compare_claims);
	size_t with_previous = 0;
	for (size_t i = 0; i < claims->count; i++) {
		_cleanup_free_ char *name = claims->items[i].form;
		size_t with_next = i + 1 < claims->count ? common_length(name, claims->items[i + 1].form) : 0;
		size_t at = MAX(with_previous, with_next);
		_cleanup_free_ char *word = word_at(name, at);
		claims->items[i].form = at && word[0] ? xasprintf("%s<…%s…>", bare, word) : xstrdup(name);
		with_previous = with_next;
	}
}

/* A Rust name that begins with its type in angle brackets reads better without them, however short it is. So does a
 * script's function without the directories of its file. */
static bool is_plain(const char *name)
{
	_cleanup_free_ char *in_script = script_name_without_directories(name);
	return !in_script && strlen(name) <= MAX_PLAIN_NAME_BYTES && name[0] != '<' && !strstr(name, "::<impl ");
}

static void choose_short_forms(struct short_names *names, uint32_t bare_form)
{
	static const struct name_detail steps[] = {
		{ .argument_depth = 0 },    { .has_traits = true },
		{ .argument_depth = 1 },    { .has_qualifiers = true },
		{ .has_parameters = true }, { .argument_depth = 1, .has_parameters = true },
		{ .argument_depth = 2 },    { .argument_depth = 2, .has_parameters = true },
		{ .argument_depth = 3 },    { .has_paths = true },
	};
	add_names_like(names, bare_form);
	const char *bare = string_table_get(&names->texts, bare_form);
	size_t max_bytes = strlen(bare) + MAX_DETAIL_BYTES;
	_cleanup_vec_ claim_vec claims = { 0 }, plain = { 0 };
	for (uint32_t id = names->entries.items[bare_form].first_alike; id; id = names->entries.items[id].next_alike) {
		claim_vec *list = is_plain(string_table_get(&names->texts, id)) ? &plain : &claims;
		if (!names->entries.items[id].short_form)
			vec_add(list, { id, names->entries.items[id].rank });
	}
	/* The bare form would not say which it means of several names, even if all but one keep their details. */
	struct entry *entry = &names->entries.items[bare_form];
	if (names->entries.items[entry->first_alike].next_alike && !entry->owner)
		entry->owner = SEVERAL_OWNERS;

	claim_detail(names, &plain, NAME_TIDIED);
	grant(names, &plain, SIZE_MAX);
	vec_foreach(claim, &plain)
		names->entries.items[claim->name].short_form = claim->name;

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		claim_detail(names, &claims, steps[i]);
		grant(names, &claims, max_bytes);
	}
	claim_difference(names, &claims, bare);
	grant(names, &claims, max_bytes);
	for (size_t number = 1; claims.count > 0;) {
		vec_foreach(claim, &claims) {
			const char *name = string_table_get(&names->texts, claim->name);
			claim->form = strlen(name) <= max_bytes ? xstrdup(name) : xasprintf("%s #%zu", bare, number++);
		}
		grant(names, &claims, SIZE_MAX);
	}
}

const char *short_names_get(struct short_names *names, const char *name)
{
	if (names->keeps_full_names)
		return name;
	if (!names->is_indexed)
		short_names_add_profile(names, names->profile);
	names->is_indexed = true;
	uint32_t id = add_name(names, name, names->next_rank++);
	if (id == 0)
		return name;
	if (!names->entries.items[id].short_form)
		choose_short_forms(names, names->entries.items[id].bare_form);
	const char *form = string_table_get(&names->texts, names->entries.items[id].short_form);
	const char *suffixes = name + length_without_suffixes(name);
	if (!suffixes[0])
		return form;
	_cleanup_free_ char *whole = xasprintf("%s%s", form, suffixes);
	return string_table_get(&names->texts, add_text(names, whole));
}
