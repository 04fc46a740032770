/* The input is what a client sends to a service that has a stored trial, and that cannot start a sampler. */
#include "tests/fuzz/fuzz.h"

#include <sys/socket.h>

#include "common/framing.h"
#include "common/os/io.h"
#include "common/text.h"
#include "daemon/service/policy/audit.h"
#include "daemon/service/requests.h"

struct service {
	struct refusals refusals;
	struct registry registry;
	struct connection_pool pool;
};

static void add_trial(struct service *service)
{
	Hotasm__Trial trial = HOTASM__TRIAL__INIT;
	Hotasm__StoredTrial metadata = HOTASM__STORED_TRIAL__INIT;
	trial.name = "stored";
	trial.uid = metadata.account = geteuid();
	trial.end = HOTASM__END__STOPPED;
	metadata.trial = &trial;
	registry_restore(&service->registry, &metadata);
}

static void ignore(void *context)
{
}

static void set_up(struct service *service)
{
	static struct config *config;
	struct failure failure;
	struct registry *registry = &service->registry;
	audit_silence();
	bool is_ready = sd_event_new(&registry->loop) >= 0 &&
			config_parse("", cursor_of_text("requests-per-second = 1000000"), &config, &failure) == 0 &&
			store_open(fuzz_directory(), &registry->store, &failure) == 0;
	assert(is_ready);
	registry->config = config;
	registry->accounts = accounts_new();
	registry->launcher = (struct sampler_launcher){ registry->loop,   -1, -1, store_fd(registry->store), { -1, -1 },
							.on_exit = ignore };
	service->refusals.loop = registry->loop;
	service->pool = (struct connection_pool){ registry->loop,
						  config,
						  registry->accounts,
						  &service->refusals,
						  .handlers = requests_handlers(registry),
						  .on_hang_up = ignore };
}

/* Whatever was sent, the answer is whole replies whose errors are sanitized text. */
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
	if (!service.registry.loop)
		set_up(&service);
	if (service.registry.table.by_id.count == 0)
		add_trial(&service);

	int sockets[2];
	int r = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, sockets);
	assert(r == 0);
	_cleanup_close_ int client = sockets[0];
	io_write_all(client, data, size);
	shutdown(client, SHUT_WR);
	connection_accept(&service.pool, sockets[1]);

	_cleanup_vec_ byte_vec replies = { 0 };
	for (ssize_t got = 1; service.pool.open.count > 0 || got > 0; replies.count += (size_t)MAX(got, 0)) {
		sd_event_run(service.registry.loop, 0);
		vec_reserve(&replies, 4 * KIB);
		got = read(client, replies.items + replies.count, 4 * KIB);
	}
	assert(size < FRAME_HEADER_BYTES || replies.count > 0);
	check_replies(cursor_of(replies.items, replies.count));
	const struct account *account = accounts_get(service.registry.accounts, geteuid());
	assert(account->connections == 0 && account->running_trials == 0 && account->unread_reply_bytes == 0);
	return 0;
}
