/* The listing of a function of this program, which is never run. */

#include "tests/unit/replay.h"
#include "tests/unit/test.h"

extern const char with_pool[];
long listed_counter;

/* The pool's words are those of a ret and a nop. */
__asm__(".text\n.type with_pool, %function\nwith_pool:\n"
	"adrp x1, listed_counter; ldr x0, 1f; str x0, [x1, #:lo12:listed_counter]; bl puts; b 2f\n"
	"1: .word 0xd65f03c0, 0xd503201f\n"
	"2: ret\n.size with_pool, . - with_pool\n");

TEST(an_aarch64_listing_names_adrp_pairs_and_stubs_and_has_literal_pools_as_data)
{
	struct resolver *resolver = replay_begin("main");
	replay_sample(resolver, 0, (uintptr_t)with_pool, 1);
	_cleanup_vec_ byte_vec profile = { 0 };
	replay_end(resolver, NS_PER_S, &profile);
	struct view view = VIEW_DEFAULTS;
	view.method_pattern = "with_pool";
	_cleanup_free_ char *text = replay_render(&profile, &view);
	assert_contains(text, "; listed_counter");
	assert_contains(text, "; puts@plt");
	assert_contains(text, ".word  0xd65f03c0");
	assert_contains(text, ".word  0xd503201f");
	assert_contains(text, ":  ret\n");
}
