/* --show processes: the jobs of a tree, the longest first, and the stretches in which one ran alone. */

#include "client/analysis/jobs.h"
#include "client/render/jobs/command_text.h"
#include "client/render/sections.h"

/* A shorter stretch than this share of the time is only the gap between two jobs, and is not worth a row. */
#define MIN_STRETCH_SHARE 0.01
/* On a narrow terminal a command gets a line of its own. */
#define MIN_COMMAND_WIDTH 40
#define COMMAND_INDENT 4

static double seconds(uint64_t ns)
{
	return (double)ns / NS_PER_S;
}

/* Ends a row of which `used` columns are taken. */
static void print_command(const struct page *page, int used, const struct job *job)
{
	if (page_room(page, (size_t)used) < MIN_COMMAND_WIDTH) {
		used = COMMAND_INDENT;
		fprintf(page->out, "\n%*s", used, "");
	}
	_cleanup_free_ char *text = command_text_fit(job->process, page_room(page, (size_t)used));
	fprintf(page->out, "%s\n", text);
}

static void print_job(const struct page *page, const struct job *job)
{
	const struct profile_process *process = job->process;
	char end[32] = "running", parent[16] = "-";
	if (process->has_ended)
		snprintf(end, sizeof(end), "%.3f", seconds(process->end_ns));
	if (process->parent)
		snprintf(parent, sizeof(parent), "%u", process->parent->pid);
	int used = fprintf(page->out, "%8.3f %8.3f %8.3f %8s %7u %7s  ", seconds(job->ran_ns), seconds(job->cpu_ns),
			   seconds(process->start_ns), end, process->pid, parent);
	print_command(page, used, job);
}

/* Explains each mark that the rows have in place of a whole command line. */
static void explain_marks(const struct page *page, unsigned states)
{
	for (Hotasm__Process__CommandLine state = 0; state <= HOTASM__PROCESS__COMMAND_LINE__NO_ROOM; state++) {
		_cleanup_free_ char *text = command_text_explain(state);
		if (text && states & 1U << state)
			page_paragraph(page, 0, "%s", text);
	}
}

static void print_jobs(const struct page *page, const struct jobs *jobs)
{
	size_t shown = MIN(jobs->longest.count, page->summary->view->top);
	unsigned states = 0;
	page_heading(page, "Jobs, longest first");
	page_line(page, 0, "%8s %8s %8s %8s %7s %7s  %s", "ran", "CPU", "start", "end", "pid", "parent", "command");
	for (size_t i = 0; i < shown; i++) {
		print_job(page, jobs->longest.items[i]);
		states |= 1U << jobs->longest.items[i]->process->command_line;
	}
	uint64_t ran_ns = 0, cpu_ns = 0;
	for (size_t i = shown; i < jobs->longest.count; i++) {
		ran_ns += jobs->longest.items[i]->ran_ns;
		cpu_ns += jobs->longest.items[i]->cpu_ns;
	}
	if (shown < jobs->longest.count)
		page_line(page, 0, "%8.3f %8.3f  <...other %zu jobs...>", seconds(ran_ns), seconds(cpu_ns),
			  jobs->longest.count - shown);
	page_rule(page);
	page_paragraph(
		page, 0,
		"Times are in seconds. \"ran\" leaves out the time in which a job only waited for its children.%s",
		time_selection_is_whole(&page->summary->time)
			? ""
			: " It is of the selected time, but \"CPU\" is of the whole profile.");
	explain_marks(page, states);
	fputc('\n', page->out);
}

static void print_stretches(const struct page *page, const struct jobs *jobs)
{
	uint64_t window_ns = page->summary->time.duration_ns, others_ns = jobs->alone_ns;
	size_t shown = vec_partition_point(&jobs->stretches, (double)(it->end_ns - it->start_ns) >=
								     MIN_STRETCH_SHARE * (double)window_ns);
	shown = MIN(shown, page->summary->view->top);
	page_heading(page, "Stretches in which one job ran alone");
	if (shown > 0)
		page_line(page, 0, "%8s %8s %8s %7s  %s", "alone", "start", "end", "pid", "command");
	for (size_t i = 0; i < shown; i++) {
		const struct stretch *stretch = &jobs->stretches.items[i];
		int used = fprintf(page->out, "%8.3f %8.3f %8.3f %7u  ", seconds(stretch->end_ns - stretch->start_ns),
				   seconds(stretch->start_ns), seconds(stretch->end_ns), stretch->job->process->pid);
		print_command(page, used, stretch->job);
		others_ns -= stretch->end_ns - stretch->start_ns;
	}
	if (shown < jobs->stretches.count)
		page_line(page, 0, "%8.3f  <...%zu shorter stretches...>", seconds(others_ns),
			  jobs->stretches.count - shown);
	page_rule(page);
	page_line(page, 0, "%8.3f  <total>, %.0f%% of %.3f s", seconds(jobs->alone_ns),
		  100 * (double)jobs->alone_ns / (double)MAX(window_ns, 1), seconds(window_ns));
	fputc('\n', page->out);
}

static void print_absence(const struct page *page, const char *reason)
{
	page_heading(page, "Jobs, longest first");
	page_paragraph(page, 0, "%s", reason);
	fputc('\n', page->out);
}

void text_processes_print(const struct page *page)
{
	const struct profile *profile = page->summary->profile;
	_cleanup_(jobs_clear) struct jobs jobs;
	jobs_find(page->summary, &jobs);
	if (!profile->has_jobs) {
		print_absence(page, jobs_absence(profile));
		return;
	}
	if (jobs.longest.count == 0) {
		print_absence(page, JOBS_NONE_SELECTED);
		return;
	}
	print_jobs(page, &jobs);
	if (jobs.all.count > 1)
		print_stretches(page, &jobs);
	else
		page_paragraph(page, 0, JOBS_ONE_PROCESS);
}
