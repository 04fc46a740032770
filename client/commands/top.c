#include <poll.h>

#include "client/commands/commands.h"
#include "client/commands/recording.h"
#include "client/commands/top_screen.h"
#include "common/clock.h"

#define FIRST_UPDATE_NS (300 * NS_PER_MS)
#define UPDATE_INTERVAL_NS NS_PER_S
#define WINDOW_NS (5 * NS_PER_S)
/* A new trial now and then keeps the time buckets short, and the profile small. */
#define TRIAL_NS (100 * NS_PER_S)

struct top {
	struct recording *recording;
	struct link *link;
	struct view view;
	struct profile *profile;
	struct summary *summary;
	struct top_screen screen;
	bool has_ended;
};

static int update(struct top *top)
{
	_cleanup_vec_ byte_vec file = { 0 };
	struct profile *profile;
	int r = link_ask(top->link, HOTASM__REQUEST__BODY_FETCH, top->recording->id, NULL, &file);
	if (r >= 0)
		r = profile_parse(cursor_of(file.items, file.count), &profile, &top->link->failure);
	if (r < 0)
		return r;
	summary_free(top->summary);
	profile_free(top->profile);
	top->profile = profile;
	top->view.from_ns = profile->data->elapsed_ns - MIN(profile->data->elapsed_ns, WINDOW_NS);
	top->screen.summary = top->summary = summary_new(profile, &top->view);

	top->has_ended = profile->trial->end != HOTASM__END__RUNNING;
	if (!top->has_ended && profile->data->elapsed_ns > TRIAL_NS)
		top->has_ended =
			link_ask(top->link, HOTASM__REQUEST__BODY_REMOVE, top->recording->id, NULL, NULL) < 0 ||
			recording_start(top->recording, top->link, NULL) < 0;
	if (top->has_ended)
		top->screen.status = profile->trial->end == HOTASM__END__EXITED ? "; the target has exited"
										: "; the trial has ended";
	return 0;
}

static int watch(struct top *top, int signal_fd)
{
	for (uint64_t update_at_ns = now_ns() + FIRST_UPDATE_NS; top_screen_read_keys(&top->screen);) {
		if (!top->has_ended && now_ns() >= update_at_ns) {
			int r = update(top);
			if (r < 0)
				return r;
			update_at_ns = now_ns() + UPDATE_INTERVAL_NS;
		}
		top_screen_draw(&top->screen);
		/* A resize interrupts this, and arrives as a key. */
		struct pollfd wakers[] = { { STDIN_FILENO, POLLIN, 0 }, { signal_fd, POLLIN, 0 } };
		poll(wakers, ARRAY_SIZE(wakers),
		     top->has_ended ? (int)(UPDATE_INTERVAL_NS / NS_PER_MS) : timeout_ms(update_at_ns));
		if (wakers[0].revents & (POLLHUP | POLLERR) || wakers[1].revents)
			break;
	}
	return 0;
}

int command_top(struct options *options)
{
	_cleanup_(recording_clear) struct recording recording;
	int status = recording_init(&recording, options, true);
	if (status != 0)
		return status;
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return log_failure(
			EXIT_FAILURE,
			"top needs a terminal. In a script, use \"hotasmctl start --pid PID --duration 5 --report\".");
	recording.request.is_transient = true;
	_cleanup_(link_close) struct link link = LINK_CLOSED;
	if (link_open(&link, options, true) < 0 || recording_start(&recording, &link, NULL) < 0)
		return link_log_failure(&link);

	_cleanup_close_ int signal_fd = recording_catch_signals();
	if (top_screen_open() < 0)
		return log_failure(EXIT_FAILURE, "cannot use this terminal. Set TERM, to xterm for example.");
	struct top top = { &recording, &link, options->view, .screen.status = "" };
	int r = watch(&top, signal_fd);
	top_screen_close(&top.screen);
	summary_free(top.summary);
	profile_free(top.profile);
	if (r < 0)
		return link_log_failure(&link);
	link_ask(&link, HOTASM__REQUEST__BODY_REMOVE, recording.id, NULL, NULL);
	return EXIT_SUCCESS;
}
