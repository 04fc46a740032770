#include "daemon/service/policy/refusals.h"

#include <inttypes.h>

#include "common/os/clock.h"
#include "daemon/service/policy/audit.h"

void refusals_flush(struct service *service)
{
	vec_foreach(account, &service->flooding) {
		_cleanup_free_ char *reason =
			xasprintf("%" PRIu64 " more refusals came too fast to log", (*account)->unlogged_refusals);
		audit_log(&(struct audit_entry){ .action = "refuse", .uid = (*account)->uid, .reason = reason });
		(*account)->unlogged_refusals = 0;
	}
	vec_free(&service->flooding);
}

static int on_timer(sd_event_source *source, uint64_t now_us, void *context)
{
	refusals_flush(context);
	return 0;
}

void refusals_log(struct service *service, struct account *account, uid_t uid, uint32_t pid, const char *reason)
{
	uint64_t now = now_ns();
	if (rate_has_room(&account->refusals, now)) {
		rate_charge(&account->refusals, now, 1, MAX_LOGGED_REFUSALS_PER_SECOND);
		audit_log(&(struct audit_entry){ .action = "refuse", .uid = uid, .pid = pid, .reason = reason });
		return;
	}
	if (service->flooding.count == 0)
		service_set_timer(service, &service->flooding_timer, NS_PER_S, on_timer, service);
	if (account->unlogged_refusals++ == 0)
		vec_add(&service->flooding, account);
}
