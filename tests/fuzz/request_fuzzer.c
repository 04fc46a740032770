/* The input is what a client sends to a service that has a stored trial, and that cannot start a sampler. */
#include "tests/fuzz/fuzz.h"

#include <sys/socket.h>

#include "common/framing.h"
#include "common/os/io.h"
#include "common/text.h"
#include "daemon/service/policy/audit.h"
#include "daemon/service/trials/trial.h"

static void add_trial(struct service *service)
{
	Hotasm__Trial trial = HOTASM__TRIAL__INIT;
	Hotasm__StoredTrial record = HOTASM__STORED_TRIAL__INIT;
	trial.name = "stored";
	trial.uid = record.account = geteuid();
	trial.end = HOTASM__END__STOPPED;
	record.trial = &trial;
	trial_restore(service, &record);
}

static void set_up(struct service *service)
{
	static const struct service_options options;
	struct failure failure;
	*service = (struct service){ &options, .accounts = accounts_new(), .sampler_program_fd = -1,
				     .resolver_program_fd = -1, .shelf_fds = { -1, -1 } };
	audit_silence();
	bool is_ready =
		sd_event_new(&service->loop) >= 0 &&
		config_parse("", cursor_of_text("requests-per-second = 1000000"), &service->config, &failure) == 0 &&
		store_open(fuzz_directory(), &service->store, &failure) == 0;
	assert(is_ready);
}

/* Whatever was sent, the answer is whole replies whose errors are plain text. */
static void check_replies(struct cursor replies)
{
	for (struct cursor header, body; replies.left > 0;) {
		bool is_whole = cursor_take(&replies, FRAME_HEADER_BYTES, &header) == 0 &&
				cursor_take(&replies, framing_length(header.at), &body) == 0;
		assert(is_whole);
		_cleanup_(message_freep) Hotasm__Reply *reply = hotasm__reply__unpack(NULL, body.left, body.at);
		assert(reply && reply->version == PROTOCOL_VERSION && text_is_sanitized(reply->error));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct service service;
	if (!service.loop)
		set_up(&service);
	if (service.trials.by_id.count == 0)
		add_trial(&service);

	int sockets[2];
	int r = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, sockets);
	assert(r == 0);
	_cleanup_close_ int client = sockets[0];
	io_write_all(client, data, size);
	shutdown(client, SHUT_WR);
	connection_accept(&service, sockets[1]);

	_cleanup_vec_ byte_vec replies = { 0 };
	for (ssize_t got = 1; service.connections.count > 0 || got > 0; replies.count += (size_t)MAX(got, 0)) {
		sd_event_run(service.loop, 0);
		vec_reserve(&replies, 4 * KIB);
		got = read(client, replies.items + replies.count, 4 * KIB);
	}
	assert(size < FRAME_HEADER_BYTES || replies.count > 0);
	check_replies(cursor_of(replies.items, replies.count));
	const struct account *account = accounts_get(service.accounts, geteuid());
	assert(account->connections == 0 && account->running_trials == 0 && account->unread_reply_bytes == 0);
	return 0;
}
