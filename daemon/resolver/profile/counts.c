#include "daemon/resolver/profile/counts.h"

#include "daemon/resolver/profile/varint.h"

struct packer {
	struct count_run run;
	struct count_row pending; /* later rows may still add to it */
	bool has_pending;
	uint32_t last_stack;
	uint64_t last_fields[COUNT_ROW_FIELDS];
};

static int compare_keys(const void *a, const void *b)
{
	const struct count_row *x = a, *y = b;
	if (x->stack != y->stack)
		return COMPARE(x->stack, y->stack);
	if (x->thread != y->thread)
		return COMPARE(x->thread, y->thread);
	if (x->event != y->event)
		return COMPARE(x->event, y->event);
	return x->state != y->state ? COMPARE(x->state, y->state) : COMPARE(x->java_state, y->java_state);
}

static void pack_changes(struct packer *packer, const uint64_t *fields)
{
	byte_vec *out = &packer->run.packed;
	size_t changed = out->count;
	varint_add(out, 0);
	for (unsigned i = 0; i < COUNT_ROW_FIELDS; i++) {
		if (fields[i] == packer->last_fields[i])
			continue;
		out->items[changed] |= 1U << i;
		varint_add(out, packer->last_fields[i] = fields[i]);
	}
}

static void pack_pending(struct packer *packer)
{
	if (!packer->has_pending)
		return;
	const struct count_row *row = &packer->pending;
	uint64_t each = row->samples > 1 ? row->weight / row->samples : row->weight;
	uint32_t step = row->stack - packer->last_stack;
	union count_head head = { .stack_step = step, .samples = row->samples, .thread = row->thread };
	const uint64_t fields[COUNT_ROW_FIELDS] = { [FIELD_STACK_STEP] = step - head.stack_step,
						    [FIELD_SAMPLES] = row->samples - head.samples,
						    [FIELD_THREAD] = row->thread - head.thread,
						    [FIELD_WEIGHT_EACH] = each,
						    [FIELD_WEIGHT_REST] = row->weight - each * row->samples,
						    [FIELD_EVENT] = row->event,
						    [FIELD_STATE] = row->state,
						    [FIELD_JAVA_STATE] = row->java_state };
	head.has_changes = memcmp(fields, packer->last_fields, sizeof(fields)) != 0;
	vec_append(&packer->run.packed, head.bytes, COUNT_HEAD_BYTES);
	if (head.has_changes)
		pack_changes(packer, fields);
	packer->last_stack = row->stack;
	packer->run.row_count++;
}

/* Rows must come in the order of their keys. */
static void packer_add(struct packer *packer, const struct count_row *row)
{
	if (packer->has_pending && compare_keys(&packer->pending, row) == 0) {
		packer->pending.samples += row->samples;
		packer->pending.weight += row->weight;
		return;
	}
	pack_pending(packer);
	packer->pending = *row;
	packer->has_pending = true;
}

static struct count_run packer_finish(struct packer *packer)
{
	pack_pending(packer);
	byte_vec *packed = &packer->run.packed;
	packed->capacity = packed->count + sizeof(union count_head) - COUNT_HEAD_BYTES;
	packed->items = xreallocarray(packed->items, packed->capacity, 1);
	memset(packed->items + packed->count, 0, packed->capacity - packed->count);
	return packer->run;
}

struct count_run count_run_pack(uint64_t bucket, count_row_vec *rows)
{
	struct packer packer = { { bucket } };
	vec_sort(rows, compare_keys);
	vec_foreach(row, rows)
		packer_add(&packer, row);
	return packer_finish(&packer);
}

void count_run_absorb(struct count_run *run, struct count_run *other)
{
	struct packer packer = { { run->bucket } };
	vec_reserve(&packer.run.packed, run->packed.count + other->packed.count);
	struct count_reader a = count_run_read(run), b = count_run_read(other);
	while (!a.is_done || !b.is_done) {
		struct count_reader *first = b.is_done || (!a.is_done && compare_keys(&a.row, &b.row) <= 0) ? &a : &b;
		packer_add(&packer, &first->row);
		count_reader_advance(first);
	}
	vec_free(&run->packed);
	vec_free(&other->packed);
	*run = packer_finish(&packer);
}

void count_run_renumber(struct count_run *run, const uint32_t *new_ids)
{
	struct packer packer = { { run->bucket } };
	count_run_foreach(reader, run) {
		struct count_row row = reader.row;
		row.stack = new_ids[row.stack];
		packer_add(&packer, &row);
	}
	vec_free(&run->packed);
	*run = packer_finish(&packer);
}

struct count_reader count_run_read(const struct count_run *run)
{
	struct count_reader reader = { .at = run->packed.items, .end = run->packed.items + run->packed.count };
	count_reader_advance(&reader);
	return reader;
}

void count_reader_take_changes(struct count_reader *reader)
{
	const uint8_t *at = reader->at;
	uint64_t *fields = reader->fields;
	for (unsigned changed = *at++; changed != 0; changed &= changed - 1)
		fields[__builtin_ctz(changed)] = varint_take(&at);
	reader->at = at;
	reader->row.event = (uint16_t)fields[FIELD_EVENT];
	reader->row.state = (uint16_t)fields[FIELD_STATE];
	reader->row.java_state = (uint32_t)fields[FIELD_JAVA_STATE];
}
