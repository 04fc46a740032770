#include "daemon/service/policy/refusals.h"

#include <inttypes.h>

#include "common/os/clock.h"
#include "daemon/service/policy/audit.h"

static void log_counts(struct refusals *refusals)
{
	vec_foreach(account, &refusals->flooding) {
		_cleanup_free_ char *reason =
			xasprintf("%" PRIu64 " more refusals came too fast to log", (*account)->unlogged_refusals);
		audit_log(&(struct audit_entry){ .action = "refuse", .uid = (*account)->uid, .reason = reason });
		(*account)->unlogged_refusals = 0;
	}
	vec_free(&refusals->flooding);
}

static int on_timer(sd_event_source *source, uint64_t now_us, void *context)
{
	log_counts(context);
	return 0;
}

void refusals_log(struct refusals *refusals, struct account *account, uid_t uid, uint32_t pid, const char *reason)
{
	uint64_t now = now_ns();
	if (rate_has_room(&account->refusals, now)) {
		rate_charge(&account->refusals, now, 1, MAX_LOGGED_REFUSALS_PER_SECOND);
		audit_log(&(struct audit_entry){ .action = "refuse", .uid = uid, .pid = pid, .reason = reason });
		return;
	}
	if (refusals->flooding.count == 0)
		loop_set_timer(refusals->loop, &refusals->timer, NS_PER_S, on_timer, refusals);
	if (account->unlogged_refusals++ == 0)
		vec_add(&refusals->flooding, account);
}

void refusals_clear(struct refusals *refusals)
{
	log_counts(refusals);
	refusals->timer = sd_event_source_disable_unref(refusals->timer);
}
