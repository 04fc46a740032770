/* Fuzzes the HotSpot runtime on the tables of a real JVM, which hotspot_fuzzer.c can only imitate. The input is an
 * array of struct damage, each of which changes one byte that the resolver reads.
 *
 * The seed EACH_FIELD is a test instead: it hides each field of vmStructs in turn, as an unknown release might. */
#include "tests/fuzz/fuzz.h"

#include <jansson.h>

#include "daemon/resolver/runtimes/hotspot/vm_structs.h"
#include "tests/fuzz/frozen_jvm.h"

#define EACH_FIELD "hide each field\n"
#define MAX_DAMAGES 64

struct damage {
	uint16_t read; /* an index into `reads` */
	uint16_t offset;
	uint8_t flipped_bits;
};

struct range {
	uint64_t address, size;
};

/* What the first, undamaged replay read after vmStructs, and the fields that it looked up. */
static VEC(struct range) reads;
static struct map seen_reads;
static json_t *field_names;
static bool is_learning;

static struct cursor damages;
static const char *hidden_field;

/* The linker's --wrap sends the resolver's calls here. NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*) */
__typeof__(process_read_some) __real_process_read_some, __wrap_process_read_some;
__typeof__(vm_structs_field) __real_vm_structs_field, __wrap_vm_structs_field;

size_t __wrap_process_read_some(const struct process *process, uint64_t address, void *buffer, size_t size)
{
	size_t got = __real_process_read_some(process, address, buffer, size);
	if (is_learning && got > 0 && json_object_size(field_names) > 0 && !map_get(&seen_reads, address, got)) {
		map_put(&seen_reads, address, got, 1);
		vec_add(&reads, { address, got });
	}
	struct damage damage;
	for (struct cursor rest = damages; cursor_read(&rest, &damage) == 0;) {
		struct range read = reads.items[damage.read % reads.count];
		uint64_t at = read.address + damage.offset % read.size - address;
		if (at < got)
			((uint8_t *)buffer)[at] ^= damage.flipped_bits;
	}
	return got;
}

struct vm_field __wrap_vm_structs_field(const struct vm_structs *tables, const char *names)
{
	struct vm_field field = __real_vm_structs_field(tables, names);
	if (is_learning && field.width)
		json_object_set_new(field_names, names, json_true());
	return hidden_field && streq(names, hidden_field) ? (struct vm_field){ 0 } : field;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

static void add_fact(json_t *facts, const char *subject, const char *text)
{
	_cleanup_free_ char *fact = xasprintf("%s: %s", subject, text);
	if (text && text[0])
		json_object_set_new(facts, fact, json_true());
}

static void add_code_facts(json_t *facts, const struct profile *profile, const struct profile_code *code)
{
	const Hotasm__Code *message = profile_code_message(code);
	add_fact(facts, "compiled", profile_method(profile, code->method));
	for (size_t i = 0; i < message->n_note_offsets; i++) {
		_cleanup_free_ char *place = xasprintf("0x%" PRIx64, code->address + message->note_offsets[i]);
		add_fact(facts, place, profile_string(profile, message->note_texts[i]));
	}
	for (size_t i = 0; i < message->n_allocation_classes; i++)
		add_fact(facts, "allocates", profile_string(profile, message->allocation_classes[i]));
	for (size_t i = 0; i < message->n_trap_reasons; i++)
		add_fact(facts, "trap", profile_string(profile, message->trap_reasons[i]));
}

/* What a replay says about Java code and threads, as the keys of an object. */
static json_t *replay_facts(void)
{
	_cleanup_vec_ byte_vec data = { 0 };
	replay_end(frozen_jvm_replay(), NS_PER_S, &data);
	_cleanup_(profile_freep) struct profile *profile = replay_open(cursor_of(data.items, data.count), 1);
	assert(profile);
	json_t *facts = json_object();
	vec_foreach(code, &profile->codes)
		if (strstr(profile_string(profile, code->detail), "compile id"))
			add_code_facts(facts, profile, code);
	for (uint32_t id = 1; id < profile->frame_count; id++) {
		struct profile_frame frame = profile_frame(profile, id);
		_cleanup_free_ char *place =
			xasprintf("%s@%d", profile_method(profile, frame.method), frame.bytecode_index);
		add_fact(facts, place, profile_string(profile, frame.operation));
	}
	vec_foreach(thread, &profile->threads) {
		add_fact(facts, "thread", thread->name);
		add_fact(facts, "awaits", thread->awaited);
		add_fact(facts, "owned", thread->awaited_owner ? thread->name : NULL);
	}
	vec_foreach(warning, &profile->warnings)
		add_fact(facts, "warning", warning->code);
	return facts;
}

static const char *first_missing(json_t *from, const json_t *in)
{
	for (void *item = json_object_iter(from); item; item = json_object_iter_next(from, item))
		if (!json_object_get(in, json_object_iter_key(item)))
			return json_object_iter_key(item);
	return NULL;
}

static void hide_each_field(json_t *whole)
{
	size_t silent = 0, fatal = 0, count = json_object_size(field_names);
	for (void *item = json_object_iter(field_names); item; item = json_object_iter_next(field_names, item)) {
		hidden_field = json_object_iter_key(item);
		json_t *facts = replay_facts();
		const char *lost = first_missing(whole, facts);
		fatal += !json_object_get(facts, "compiled: Busy::hot");
		if (lost && !json_object_get(facts, "warning: unknown-jvm")) {
			fprintf(stderr, "without %s, there is no warning, and no \"%s\"\n", hidden_field, lost);
			silent++;
		}
		json_decref(facts);
	}
	hidden_field = NULL;
	fprintf(stderr, "names need %zu of %zu fields\n", fatal, count);
	assert(silent == 0 && fatal < count / 2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static json_t *whole;
	if (!whole) {
		field_names = json_object();
		is_learning = true;
		whole = replay_facts();
		is_learning = false;
		/* The undamaged JVM must resolve fully; otherwise the damage would never reach the parsers. */
		assert(json_object_get(whole, "compiled: Busy::hot") &&
		       !json_object_get(whole, "warning: unknown-jvm"));
		assert(json_object_get(whole, "thread: blocked on the monitor"));
	}
	if (size == strlen(EACH_FIELD) && memcmp(data, EACH_FIELD, size) == 0) {
		hide_each_field(whole);
		return 0;
	}
	damages = cursor_of(data, MIN(size, MAX_DAMAGES * sizeof(struct damage)));
	fuzz_finish(frozen_jvm_replay());
	damages = cursor_of(NULL, 0);
	return 0;
}
