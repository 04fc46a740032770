#include "daemon/resolver/runtimes/hotspot/threads/wait_site.h"

#define BIT(state) (1U << (state))
#define EITHER_WAITING (BIT(JAVA_WAITING) | BIT(JAVA_TIMED_WAITING))

/* What the frames show from the innermost one to the first Java method. */
struct evidence {
	const char *java_method; /* NULL if there is none */
	bool is_cut;             /* the stack ends, or has a gap, before one */
	bool is_on_condition;    /* in pthread_cond_wait() or its like, by which the JVM parks a thread */
	bool is_entering_monitor, is_at_safepoint;
	bool is_queued; /* for a monitor. It stays BLOCKED when it wakes to try again, as one does every second */
	enum java_state waiting; /* whether that wait has a timeout, if the frames tell */
};

static bool contains_any(const char *name, const char *const *parts)
{
	while (*parts && !strstr(name, *parts))
		parts++;
	return *parts;
}

static bool is_java(const struct catalog *catalog, const struct location *location)
{
	if (strstr(catalog_text(catalog, catalog->codes.items[location->code]->detail), "compile id"))
		return true;
	return location->frame && catalog->frames.items[location->frame].bytecode >= 0;
}

static void note_native_frame(struct evidence *found, const char *name, const char *origin)
{
	static const char *const monitor_entries[] = { "ObjectMonitor::enter",
						       "ObjectMonitor::Enter",
						       "ObjectMonitor::reenter",
						       "ObjectMonitor::Reenter",
						       "complete_monitor_locking",
						       "monitorenter",
						       NULL };
	static const char *const queues[] = { "ObjectMonitor::EnterI", "ObjectMonitor::ReenterI",
					      "ObjectMonitor::enter_internal", "ObjectMonitor::reenter_internal",
					      NULL };
	found->is_entering_monitor |= contains_any(name, monitor_entries);
	found->is_queued |= contains_any(name, queues);
	found->is_at_safepoint |= starts_with(name, "Safepoint");
	found->is_cut |= name[0] == '[' && !streq(origin, "[kernel]");
	if (!strstr(name, "pthread_cond_") || !strstr(name, "wait"))
		return;
	found->is_on_condition = true;
	/* In musl, pthread_cond_wait() jumps to pthread_cond_timedwait(), so only glibc's names tell the two apart. */
	if (!starts_with(origin, "libc.so") && !starts_with(origin, "libc-") && !starts_with(origin, "libpthread"))
		return;
	if (strstr(name, "timedwait") || strstr(name, "clockwait"))
		found->waiting = JAVA_TIMED_WAITING;
	else if (!strstr(name, "common"))
		found->waiting = JAVA_WAITING;
}

static struct evidence examine(const struct catalog *catalog, const u32_vec *locations)
{
	struct evidence found = { .is_cut = locations->count == 0 };
	vec_foreach(id, locations) {
		const struct location *location = &catalog->locations.items[*id];
		const struct code *code = catalog->codes.items[location->code];
		const char *name = catalog_text(catalog, catalog->methods.items[code->method].first);
		if (is_java(catalog, location)) {
			found.java_method = name;
			break;
		}
		note_native_frame(&found, name, catalog_text(catalog, code->origin));
	}
	return found;
}

/* In Object.wait() or Unsafe.park(), which take a timeout or none. */
static struct wait_site in_wait(const struct evidence *found)
{
	if (!found->is_on_condition || found->is_at_safepoint)
		return (struct wait_site){ .others = EITHER_WAITING };
	return (struct wait_site){ found->waiting, found->waiting ? 0 : EITHER_WAITING };
}

struct wait_site wait_site_find(const struct vm *vm, const u32_vec *locations, bool is_running)
{
	struct evidence found = examine(vm->catalog, locations);
	const char *method = found.java_method ? found.java_method : "";
	if (is_running && !found.is_on_condition && !found.is_queued)
		return (struct wait_site){ JAVA_RUNNABLE };
	if (found.is_entering_monitor)
		return (struct wait_site){ JAVA_BLOCKED };
	if (starts_with(method, "java.lang.Thread::sleep"))
		return (struct wait_site){ JAVA_TIMED_WAITING };
	if (ends_with(method, ".misc.Unsafe::park"))
		return in_wait(&found);
	if (starts_with(method, "java.lang.Object::wait")) {
		struct wait_site site = in_wait(&found);
		site.others |= BIT(JAVA_BLOCKED);
		site.is_object_wait = true;
		return site;
	}
	/* Whether a thread that is now RUNNABLE was so when it was parked in an unknown place cannot be told. */
	if (found.is_cut && found.is_on_condition)
		return (struct wait_site){ .others = EITHER_WAITING | BIT(JAVA_BLOCKED) };
	if (found.is_cut)
		return (struct wait_site){ .others = EITHER_WAITING | BIT(JAVA_BLOCKED) | BIT(JAVA_RUNNABLE) };
	/* A stripped libjvm.so, which has no symbol for the epoch either, does not name its monitors' functions. */
	bool may_be_blocked = found.java_method && found.is_on_condition && !vm_has_epoch(vm);
	return (struct wait_site){ JAVA_RUNNABLE, may_be_blocked ? BIT(JAVA_BLOCKED) : 0 };
}
