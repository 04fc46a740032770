#include "daemon/sampler/targets/plan_binding.h"

#include "daemon/sampler/events/capture_check.h"

int plan_binding_set(struct plan_binding *binding, struct plan_bindings *all, pid_t pid,
		     const struct capture_plan *plan)
{
	if (!capture_plan_is_valid(plan))
		return -EINVAL;
	if (binding->bound.id && memcmp(&binding->bound.plan, plan, sizeof(*plan)) == 0)
		return 0;
	plan_binding_clear(binding, all, pid);
	binding->bound = (struct bound_plan){ .id = ++all->last_id, .plan = *plan };
	return 0;
}

bool plan_binding_is_incomplete(const struct plan_binding *binding)
{
	return binding->bound.id && binding->bound.stack_start == 0;
}

static void give_to_backend(struct plan_binding *binding, struct plan_bindings *all, pid_t pid)
{
	if (!all->backend->ops->set_plan || binding->bound.stack_start == 0)
		return;
	binding->is_with_backend = all->backend->ops->set_plan(all->backend, pid, &binding->bound) == 0;
	binding->has_failed = !binding->is_with_backend;
}

void plan_binding_complete(struct plan_binding *binding, struct plan_bindings *all, pid_t pid, uint64_t stack_start)
{
	binding->bound.stack_start = stack_start;
	give_to_backend(binding, all, pid);
}

void plan_binding_inherit(struct plan_binding *child, const struct plan_binding *parent, struct plan_bindings *all,
			  pid_t pid, bool is_alive)
{
	child->bound = parent->bound;
	if (is_alive)
		give_to_backend(child, all, pid);
}

void plan_binding_withdraw(struct plan_binding *binding, struct plan_bindings *all, pid_t pid)
{
	if (binding->is_with_backend)
		all->backend->ops->set_plan(all->backend, pid, NULL);
	binding->is_with_backend = false;
}

void plan_binding_clear(struct plan_binding *binding, struct plan_bindings *all, pid_t pid)
{
	plan_binding_withdraw(binding, all, pid);
	*binding = (struct plan_binding){ 0 };
}

enum capture_state plan_binding_judge(const struct plan_binding *binding, const struct plan_bindings *all,
				      const struct sample_capture *capture)
{
	if (binding->bound.id == 0)
		return CAPTURE_NO_PLAN;
	if (capture->plan_id == binding->bound.id)
		return capture->state;
	if (!all->backend->ops->set_plan)
		return all->obstacle;
	return binding->has_failed ? CAPTURE_FAILED : CAPTURE_NO_PLAN;
}
