#include "daemon/sampler/targets/command_line.h"

#include "common/os/clock.h"
#include "common/os/io.h"

static bool is_wanted(const struct followed *process)
{
	if (process->record.job.command_line != COMMAND_LINE_UNKNOWN || process->is_command_line_lost)
		return false;
	if (process->gone_ns || process->owner.number == 0 || process->is_misplaced)
		return false;
	return process->inspection.handles.dir_fd >= 0 && followed_is_visible(process, now_ns());
}

size_t command_line_copy(struct followed *process)
{
	struct followed_context *context = process->context;
	if (!is_wanted(process))
		return 0;

	/* One more byte shows whether there is more than the limit, and io_read_text() adds a NUL. */
	char text[MAX_COMMAND_LINE_BYTES + 2];
	int dir_fd = process->inspection.handles.dir_fd;
	uint64_t read_ns = now_ns();
	int length = io_read_text(dir_fd, "cmdline", text, sizeof(text));
	/* The kernel writes the record of an exec before it sets up the arguments. Until then the file is empty, so it
	 * is worth another try. */
	if (length == 0)
		return 0;
	process->is_command_line_lost = true;
	if (length < 0)
		return 0;
	/* The check follows the copy, so that a setuid exec before the copy fails it. */
	if (access_check(context->access, dir_fd) < 0)
		return 0;
	/* A setuid program could have run yet another one, which passes the check. */
	if (followed_has_execed(process))
		return 0;

	size_t size = MIN((size_t)length, MAX_COMMAND_LINE_BYTES);
	enum command_line_state state = size < (size_t)length ? COMMAND_LINE_CUT : COMMAND_LINE_WHOLE;
	/* With --keep, the resolvers drop old processes, so each window has the limit anew. */
	if (context->spec->keep_ns && read_ns - context->counted_from_ns >= context->spec->keep_ns) {
		context->counted_from_ns = read_ns;
		context->command_line_bytes = 0;
	}
	if (context->command_line_bytes + size > MAX_ALL_COMMAND_LINES_BYTES) {
		state = COMMAND_LINE_NO_ROOM;
		size = 0;
	}
	context->command_line_bytes += size;
	process->command_line_ns = read_ns;
	followed_send_command_line(process, state, cursor_of(text, size));
	return size;
}
