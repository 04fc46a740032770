#include "daemon/resolver/process/context.h"

void resolver_context_init(struct resolver_context *context, const struct runtime *const *runtimes,
			   const struct trial_limits *limits, bool may_read_memory)
{
	*context = (struct resolver_context){ .runtimes = runtimes,
					      .limits = *limits,
					      .may_read_memory = may_read_memory };
	mapped_files_init(&context->files);
	memory_budget_init(&context->budget, limits->resolver_bytes);
	context->read_cache = xcalloc(1, sizeof(*context->read_cache));
	catalog_init(&context->catalog, limits->name_bytes);
}

void resolver_context_clear(struct resolver_context *context)
{
	free(context->read_cache);
	step_cache_clear(&context->steps);
	map_clear(&context->frame_shapes);
	vec_free(&context->frame_rules);
	vec_free(&context->lines_jobs);
	vec_free(&context->plans);
	images_clear(&context->images);
	catalog_clear(&context->catalog);
	mapped_files_clear(&context->files);
	memory_budget_clear(&context->budget);
}

void resolver_context_collect(struct resolver_context *context, struct marks *marks)
{
	vec_foreach(job, &context->lines_jobs)
		marks_keep_code(marks, job->code);
	map_retain(&context->frame_shapes, marks->locations[it->a]);
	images_collect(&context->images, marks);
}

struct debug_info *resolver_context_debug_info(const struct resolver_context *context, struct image *image)
{
	if (image->has_debug_info) /* measuring the room takes a system call */
		return image->debug_info;
	uint64_t room = memory_budget_room(&context->budget);
	return image_debug_info(image, MIN(context->limits.resolver_bytes / 3, room / 3 * 2));
}
