/* The capture plan (daemon/capture.h) of one followed process: from its check, through the backend, to the samples that
 * may carry its frames.
 *
 * The sampler learns of an exec or an exit up to a drain late. Two things keep a plan from another program meanwhile:
 * it is bound to the start of the process's stack, which is compared before each walk; and each walk names its plan's
 * id, without which no frame leaves the sampler. */
#pragma once

#include "daemon/sampler/events/backend.h"

/* What the bindings of a trial share. */
struct plan_bindings {
	struct backend *backend;
	enum capture_state obstacle; /* why the backend follows no plan, if it has no set_plan() */
	uint64_t last_id;
};

/* It starts as zeroes. */
struct plan_binding {
	struct bound_plan bound; /* its id is 0 without a plan, and its stack_start until that is known */
	bool is_with_backend, has_failed;
};

/* Checks a plan, and replaces the binding's with it. Returns -EINVAL if it is refused. */
int plan_binding_set(struct plan_binding *binding, struct plan_bindings *all, pid_t pid,
		     const struct capture_plan *plan);

/* Whether it has a plan, but cannot use that before plan_binding_complete(). */
bool plan_binding_is_incomplete(const struct plan_binding *binding);

/* Ties the plan to an address space, and gives it to the backend. */
void plan_binding_complete(struct plan_binding *binding, struct plan_bindings *all, pid_t pid, uint64_t stack_start);

/* Gives a forked child its parent's plan. The backend hears of it only if the child `is_alive`. */
void plan_binding_inherit(struct plan_binding *child, const struct plan_binding *parent, struct plan_bindings *all,
			  pid_t pid, bool is_alive);

/* Takes the plan from the backend, since the pid may be used again. The samples that are still in the ring keep their
 * frames. */
void plan_binding_withdraw(struct plan_binding *binding, struct plan_bindings *all, pid_t pid);

/* Ends the plan altogether. */
void plan_binding_clear(struct plan_binding *binding, struct plan_bindings *all, pid_t pid);

/* What the resolver is to be told of a sample's capture. Its frames may be sent only if the result has frames. */
enum capture_state plan_binding_judge(const struct plan_binding *binding, const struct plan_bindings *all,
				      const struct sample_capture *capture);
