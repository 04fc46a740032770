#include "client/analysis/names/name_syntax.h"
#include "client/analysis/names/short_names.h"
#include "client/render/text_fit.h"
#include "common/string_table.h"
#include "common/text.h"
#include "tests/unit/test.h"

#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"

static const char *const bare_forms[][2] = {
	{ STRING "::size() const", "std::string::size" },
	{ "bool std::operator< <char>(" STRING " const&)", "std::operator<" },
	{ "std::ostream& a::operator<< <int>(std::ostream&, int)", "a::operator<<" },
	{ "a::B<int>::operator->() const", "a::B::operator->" },
	{ "(anonymous namespace)::name[abi:cxx11](int)", "name" },
	{ "f(int)::{lambda(auto:1)#2}::operator()(long) const", "f::{lambda#2}::operator()" },
	{ "<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", "Vec::drop" },
	{ "core::iter::range::<impl a::Iterator for b::Range<A>>::next", "core::iter::range::Range::next" },
	{ "core::ptr::drop_in_place::<fn() -> u8>", "core::ptr::drop_in_place" },
	{ "app::work::h0123456789abcdef", "app::work" },
	{ "github.com/a/b.(*List[go.shape.int]).Push", "b.(*List).Push" },
	{ "java.util.HashMap::<init>(int, float)", "j.u.HashMap::<init>" },
	{ "App$$Lambda/0x00007f0001000a00::run", "App$$Lambda::run" },
	{ "py::<module>:/srv/app.py", "py::<module>:/srv/app.py" },
	{ "step (a.c)", "step (a.c)" },
	{ "unpaired(<", "unpaired(<" },
};

TEST(bare_names_of_each_language)
{
	for (size_t i = 0; i < ARRAY_SIZE(bare_forms); i++) {
		_cleanup_free_ char *bare = name_rewrite(bare_forms[i][0], NAME_BARE);
		assert_string_equal(bare, bare_forms[i][1]);
	}
}

TEST(short_names_keep_what_tells_them_apart)
{
	const char *pairs[][2] = {
		{ "step(long)", "step(long)" },
		{ "std::vector<int, std::allocator<int> >::push_back(int const&)", "std::vector<int>::push_back" },
		{ "std::vector<long, std::allocator<long> >::push_back(long const&)", "std::vector<long>::push_back" },
		{ "parse(" STRING " const&)", "parse(string const&)" },
		{ "parse(" STRING " const&, int)", "parse(string const&, int)" },
		{ "<a::Zip<A,B> as a::ZipImpl<A,B>>::fold", "<Zip as ZipImpl>::fold" },
		{ "<a::Zip<A,B> as b::Iterator>::fold", "<Zip as Iterator>::fold" },
		{ "void sort<A<B<C<D<by_name> > > > >(iterator, iterator)", "sort<…by_name…>" },
		{ "void sort<A<B<C<D<by_size> > > > >(iterator, iterator)", "sort<…by_size…>" },
	};
	struct profile profile = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		vec_add(&profile.method_names, pairs[i][0]);
	_cleanup_(short_names_freep) struct short_names *names = short_names_new(&profile, &VIEW_DEFAULTS);
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		assert_string_equal(short_names_get(names, pairs[i][0]), pairs[i][1]);
	assert_string_equal(short_names_get(names, "parse(" STRING " const&)@plt"), "parse(string const&)@plt");
	vec_free(&profile.method_names);
}

TEST(damaged_names_stay_distinct)
{
	struct string_table full = { 0 }, shortened = { 0 };
	for (int i = 0; i < 5000; i++) {
		const char *seed = bare_forms[test_random(ARRAY_SIZE(bare_forms))][0];
		_cleanup_vec_ byte_vec bytes = { 0 };
		vec_append(&bytes, seed, strlen(seed));
		test_damage(&bytes);
		vec_add(&bytes, 0);
		_cleanup_free_ char *name = text_sanitize((char *)bytes.items);
		string_table_add(&full, name);
	}
	struct profile profile = { 0 };
	vec_foreach(name, &full.strings)
		vec_add(&profile.method_names, *name);
	_cleanup_(short_names_freep) struct short_names *names = short_names_new(&profile, &VIEW_DEFAULTS);
	vec_foreach(name, &full.strings)
		string_table_add(&shortened, short_names_get(names, *name));
	assert_int_equal(shortened.strings.count, full.strings.count);
	vec_free(&profile.method_names);
	string_table_clear(&full);
	string_table_clear(&shortened);
}

TEST(text_fits_by_columns_not_bytes)
{
	for (size_t width = 0; width < 30; width++) {
		_cleanup_free_ char *text = text_fit("関数の名前::méthode::関数の名前", width);
		assert_true(text_width(text) <= width && text_width(text) + 2 >= width);
		assert_true(text_is_sanitized(text));
	}
	assert_int_equal(text_fit_row("Run \"a b c\" now", 9), strlen("Run"));
}
