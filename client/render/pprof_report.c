/* --format pprof: a gzipped Profile message, as proto/profile.proto of github.com/google/pprof specifies it. Our
 * proto/pprof.proto has the fields that are used. There is one sample for each stack, thread and thread state, with one
 * value for each event. Instructions and the times of samples are left out. */

#include "client/render/pprof/pprof_builder.h"
#include "client/render/render.h"

#define GZIP_LEVEL 3

static void add_sample(struct pprof_builder *builder, const struct totals_row *row)
{
	const struct profile_thread *thread = profile_thread(builder->profile, row->key[1]);
	_cleanup_free_ char *tid = xasprintf("%u", thread->tid);
	_cleanup_free_ char *pid = xasprintf("%u", profile_process(builder->profile, thread->process)->pid);
	Pprof__Sample *sample = pprof_builder_add_sample(builder, row);
	pprof_builder_add_label(builder, sample, "thread", thread->name);
	pprof_builder_add_label(builder, sample, "tid", tid);
	pprof_builder_add_label(builder, sample, "pid", pid);
}

static void describe_trial(struct pprof_builder *builder, const struct analysis *analysis, Pprof__Profile *out)
{
	const struct summary *summary = analysis->summary;
	const struct profile *profile = summary->profile;
	pprof_builder_set_types(builder, summary, summary->view->pprof_names, out);
	out->time_ns = (int64_t)time_selection_start_unix_ns(&summary->time, profile);
	out->duration_ns = (int64_t)summary->time.duration_ns;
	out->comments = arena_array(builder->arena, int64_t, analysis->warnings.count);
	vec_foreach(warning, &analysis->warnings)
		if (warning_applies(warning, OUTPUT_EXPORT))
			out->comments[out->n_comments++] = pprof_builder_add_text(builder, warning->message);
}

void pprof_report_print(const struct analysis *analysis, FILE *out)
{
	_cleanup_(totals_table_clear) struct totals_table rows = { 0 };
	pprof_rows_sum(analysis->summary, &rows);
	_cleanup_(pprof_builder_clear) struct pprof_builder builder = pprof_builder_make(&analysis->call_tree);
	pprof_builder_add_program(&builder);
	vec_foreach(row, &rows.rows)
		add_sample(&builder, row);

	Pprof__Profile message = PPROF__PROFILE__INIT;
	describe_trial(&builder, analysis, &message);
	pprof_builder_finish(&builder, &message);
	_cleanup_vec_ byte_vec compressed = { 0 };
	pprof_gzip(&message.base, GZIP_LEVEL, &compressed);
	fwrite(compressed.items, 1, compressed.count, out);
}
