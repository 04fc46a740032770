#include "client/render/json.h"

#include "client/render/code/json_frame.h"
#include "common/bounds.h"
#include "common/trial_names.h"

json_t *json_count(uint64_t value)
{
	return json_integer((json_int_t)MIN(value, INT64_MAX));
}

json_t *json_address(uint64_t address)
{
	return json_sprintf("0x%" PRIx64, address);
}

json_t *json_seconds(uint64_t ns)
{
	uint64_t microseconds = ns / NS_PER_US;
	return json_real((double)microseconds / 1e6);
}

json_t *json_trial(const Hotasm__Trial *trial, uint64_t elapsed_ns, uint64_t skipped_ns)
{
	return json_pack("{so ss so ss ss so so so so ss ss so so ss}", "id", json_count(trial->id), "name",
			 trial->name, "pid", json_count(trial->pid), "command", trial->command, "backend",
			 backend_name(trial->backend), "frequency", json_count(trial->frequency_hz), "period",
			 json_count(trial->period), "seconds", json_seconds(elapsed_ns), "skipped_seconds",
			 json_seconds(skipped_ns), "end", end_name(trial->end), "end_detail", trial->end_detail, "uid",
			 json_count(trial->uid), "started", json_count(trial->started_unix_ns / NS_PER_S),
			 "architecture", isa_architecture_name(trial->elf_machine));
}

json_t *json_warning(const struct report_warning *warning)
{
	return json_pack("{ss ss}", "code", warning->code, "message", warning->message);
}

void json_append_frames(json_t *list, const struct profile *profile, uint32_t innermost, bool is_approximate)
{
	for (uint32_t id = innermost; id != 0; id = profile_frame(profile, id).parent)
		json_array_append_new(list, json_frame(profile, id, is_approximate));
}

static int write_bytes(const char *bytes, size_t size, void *out)
{
	fwrite_unlocked(bytes, 1, size, out);
	return 0;
}

void json_write(json_t *value, size_t flags, FILE *out)
{
	json_dump_callback(value, write_bytes, out, JSON_DUMP_FLAGS | flags);
	json_decref(value);
}

void json_print(json_t *value, FILE *out)
{
	json_write(value, 0, out);
	fputc('\n', out);
}

json_t *json_with_totals(const struct summary *summary, json_t *object, const struct totals *totals)
{
	json_t *samples = json_array(), *weight = json_array();
	for (size_t i = 0; i < summary->profile->event_count; i++) {
		json_array_append_new(samples, json_count(totals ? totals->samples[i] : 0));
		json_array_append_new(weight, json_count(totals ? totals->weight[i] : 0));
	}
	json_object_set_new(object, "samples", samples);
	json_object_set_new(object, "weight", weight);
	return object;
}
