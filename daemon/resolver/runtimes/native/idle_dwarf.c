#include "daemon/resolver/runtimes/native/idle_dwarf.h"

#include "elf/debug_info.h"

#define SAMPLES_BETWEEN_CHECKS 8192
/* DWARF is idle if fewer than one in so many samples brought a job for it. That is also about the share of later
 * samples that will be in functions not seen before. */
#define IDLE_SHARE 250
/* It is read again once one in so many samples is in code that waits. */
#define WAITING_SHARE 100
/* Reading it again is slow, so it then stays until there are this many times as many samples. */
#define KEEP_FACTOR 4

static uint32_t waiting_caveat(struct catalog *catalog, const struct image *image)
{
	return catalog_caveat(catalog, "no-lines",
			      "are in cold code of %s whose source lines were not read, to save memory. Profile with "
			      "--whole-code to get them.",
			      image->path);
}

static void add_to_queue(struct resolver_context *context, struct lines_job job)
{
	image_ref(job.image);
	vec_add(&context->lines_jobs, job);
}

static void resume(struct resolver_context *context, struct image *image)
{
	struct dwarf_use *use = &image->dwarf_use;
	uint32_t caveat = waiting_caveat(&context->catalog, image);
	vec_foreach(job, &use->waiting) {
		job->code->is_waiting = false;
		job->code->waiting_samples = 0;
		if (job->code->caveat == caveat)
			job->code->caveat = 0;
		add_to_queue(context, *job);
	}
	vec_free(&use->waiting);
	*use = (struct dwarf_use){ .kept_until_samples = KEEP_FACTOR * context->event_samples };
}

/* A function with several parts, such as a cold one, may be warm although none of them is. */
static bool has_other_parts(const struct image *image, const struct code *code)
{
	map_foreach(slot, &image->codes) {
		const struct code *other = map_slot_pointer(slot);
		if (other != code && other->method == code->method)
			return true;
	}
	return false;
}

void idle_dwarf_queue(struct resolver_context *context, struct lines_job job)
{
	struct dwarf_use *use = &job.image->dwarf_use;
	if (use->is_released && !job.is_for_variables && has_other_parts(job.image, job.code))
		resume(context, job.image);
	if (!use->is_released) {
		use->recent_jobs++;
		add_to_queue(context, job);
		return;
	}
	vec_add(&use->waiting, job);
	job.code->is_waiting = true;
	job.code->waiting_samples = MAX(job.code->waiting_samples, job.code->samples);
	if (!job.is_for_variables && job.code->caveat == 0)
		job.code->caveat = waiting_caveat(&context->catalog, job.image);
}

void idle_dwarf_count_sample(struct resolver_context *context, struct image *image, struct code *code)
{
	code->waiting_samples++;
	image->dwarf_use.waiting_samples++;
	if ((uint64_t)code->waiting_samples * WARM_CODE_SHARE >= context->event_samples ||
	    image->dwarf_use.waiting_samples * WAITING_SHARE >= context->event_samples)
		resume(context, image);
}

static bool is_large(const struct catalog *catalog)
{
	uint64_t bytes = 0;
	for (size_t id = 0; id < catalog->codes.count && bytes <= SMALL_PROFILE_CODE_BYTES; id++)
		if (catalog->codes.items[id] && catalog->codes.items[id]->is_sampled)
			bytes += catalog->codes.items[id]->size;
	return bytes > SMALL_PROFILE_CODE_BYTES;
}

void idle_dwarf_release(struct resolver_context *context)
{
	if (context->keeps_whole_code || context->has_stacks || context->drops_epochs ||
	    context->event_samples < context->dwarf_checked_samples + SAMPLES_BETWEEN_CHECKS)
		return;
	uint64_t samples = context->event_samples - context->dwarf_checked_samples;
	context->dwarf_checked_samples = context->event_samples;
	vec_foreach(entry, &context->images.open) {
		struct image *image = *entry;
		struct dwarf_use *use = &image->dwarf_use;
		bool is_idle =
			use->recent_jobs * IDLE_SHARE < samples && context->event_samples >= use->kept_until_samples;
		use->recent_jobs = 0;
		if (is_idle && debug_info_unpacked_bytes(image->debug_info) > 0 && is_large(&context->catalog)) {
			image_free_debug_info(image);
			use->is_released = true;
		}
	}
}
