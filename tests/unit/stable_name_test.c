#include "client/analysis/names/stable_name.h"
#include "common/text.h"
#include "tests/unit/test.h"

/* A name, its text, and its family where that differs. */
static const char *const names[][3] = {
	{ "work(long, int) [clone .constprop.0]", "work(long, int)" },
	{ "a::f() const [clone .isra.0] [clone .cold]", "a::f() const" },
	{ "f() [clone .lto_priv.1]", "f() [clone .lto_priv.1]", "f() [clone .lto_priv.]" },
	{ "step.part.0.cold", "step" },
	{ "step.cold", "step" },
	{ "step.llvm.8315722", "step" },
	{ "__GI___strcmp", "__strcmp" },
	{ "maps.clone", "maps.clone" },
	{ "libc.so.6+0x1130", "libc.so.6+0x1130" },
	{ "app::work::h0123456789abcdef", "app::work" },
	{ "app[0123456789abcdef]::work::{closure#1}", "app::work::{closure#1}", "app::work::{closure#}" },
	{ "f()::{lambda(int)#2}::operator()(int) const", "f()::{lambda(int)#2}::operator()(int) const",
	  "f()::{lambda(int)#}::operator()(int) const" },
	{ "main::$_0::operator()() const", "main::$_0::operator()() const", "main::$_::operator()() const" },
	{ "main.run.func2", "main.run.func2", "main.run.func" },
	{ "a.B$$Lambda$14::run", "a.B$$Lambda::run" },
	{ "a.B$$Lambda$14/1831932724::run", "a.B$$Lambda::run" },
	{ "a.B$$Lambda$14+0x00007f0001000a00::run", "a.B$$Lambda::run" },
	{ "a.B$$Lambda+0x00007f0001000a00::run", "a.B$$Lambda::run" },
	{ "java.lang.invoke.LambdaForm$MH+0x00007f0001000400::invoke", "java.lang.invoke.LambdaForm$MH::invoke" },
	{ "jdk.proxy2.$Proxy31::get", "jdk.proxy.$Proxy::get" },
	{ "a.B::lambda$main$12", "a.B::lambda$main$12", "a.B::lambda$main$" },
	{ "a.B$3::run", "a.B$3::run", "a.B$::run" },
	{ "JS:*work /srv/app.js:7:14", "JS:work /srv/app.js:7:14", "JS:work app.js" },
	{ "LazyCompile:~get size /a b/c.js:7", "JS:get size /a b/c.js:7", "JS:get size c.js" },
	{ "JS:^ file:///srv/app.mjs:7:14", "JS: file:///srv/app.mjs:7:14", "JS: app.mjs" },
	{ "JS:wasm-function[3]-3-turbofan", "JS:wasm-function[3]-3" },
	{ "Function::call(int)", "Function::call(int)" },
	{ "py::work:/srv/app.py", "py::work:/srv/app.py", "py::work:app.py" },
};

TEST(stable_names_of_each_language)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		_cleanup_(stable_name_clear) struct stable_name name = stable_name_parse(names[i][0], false);
		assert_string_equal(name.text, names[i][1]);
		assert_string_equal(name.family, names[i][2] ? names[i][2] : names[i][1]);
	}
	_cleanup_(stable_name_clear) struct stable_name go = stable_name_parse("main.cold", true);
	assert_string_equal(go.text, "main.cold");
}

TEST(a_script_function_keeps_its_family_wherever_it_moves)
{
	static const char *const tiers[] = { "JS:~", "JS:^", "JS:+", "JS:*", "JS:*'", "LazyCompile:*" };
	for (int i = 0; i < 1000; i++) {
		uint32_t line = 1 + (uint32_t)test_random(100000), column = 1 + (uint32_t)test_random(100000);
		_cleanup_free_ char *text = xasprintf("%swork /build %d/app.js:%u:%u",
						      tiers[test_random(ARRAY_SIZE(tiers))], i, line, column);
		_cleanup_(stable_name_clear) struct stable_name name = stable_name_parse(text, false);
		assert_string_equal(name.family, "JS:work app.js");
		assert_true(name.line == line && name.column == column);
	}
}

TEST(any_clones_of_a_symbol_have_its_name)
{
	static const char *const kinds[] = { "part", "isra", "constprop", "cold", "llvm", "__uniq", "specialized" };
	for (int i = 0; i < 1000; i++) {
		bool is_demangled = test_random(2);
		char *text = xstrdup("work2");
		for (uint64_t count = test_random(4); count > 0; count--) {
			_cleanup_free_ char *shorter = text;
			text = xasprintf(is_demangled ? "%s [clone .%s.%" PRIu64 "]" : "%s.%s.%" PRIu64, shorter,
					 kinds[test_random(ARRAY_SIZE(kinds))], test_random(UINT64_MAX));
		}
		_cleanup_free_ char *stable = stable_name(text);
		free(text);
		assert_string_equal(stable, "work2");
	}
}

TEST(damaged_names_give_stable_names_that_can_be_shown)
{
	for (int i = 0; i < 20000; i++) {
		const char *seed = names[test_random(ARRAY_SIZE(names))][0];
		_cleanup_vec_ byte_vec bytes = { 0 };
		vec_append(&bytes, seed, strlen(seed));
		test_damage(&bytes);
		vec_add(&bytes, 0);
		_cleanup_free_ char *text = text_sanitize((char *)bytes.items);
		_cleanup_(stable_name_clear) struct stable_name name = stable_name_parse(text, false);
		assert_true(text_is_sanitized(name.text) && text_is_sanitized(name.family));
		assert_true(strlen(name.text) <= strlen(text) && (name.text[0] || !text[0]));
		assert_true(name.kind != STABLE_NAME_PLAIN || streq(name.text, name.family));
	}
}
