/* Names the JVM's own data that compiled code uses: fields of the JavaThread, cards, and the stack's guard pages. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/explain/hot_nmethod.h"

/* What a field of the JavaThread is for, as far as that tells where a jump leads. */
enum thread_role {
	THREAD_NONE, /* the instruction uses no field of the thread */
	THREAD_OTHER,
	THREAD_TLAB_END,
	THREAD_MARKING,    /* whether G1 is marking, which turns its pre-barrier on */
	THREAD_SATB_QUEUE, /* where a pre-barrier logs overwritten references */
	THREAD_CARD_QUEUE, /* where G1's post-barrier logs dirty cards */
	THREAD_GC_STATE,   /* what the barriers of ZGC and Shenandoah test */
	THREAD_ENTRY_GUARD,
};

void runtime_fields_explain(struct hot_nmethod *nmethod);

/* The role of the field that an instruction uses. */
enum thread_role runtime_fields_role(struct hot_nmethod *nmethod, size_t index, const struct operands *operands);
