/* TEST(name) { ... } defines a test, which main.c finds by itself. */
#pragma once

#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail

/* Where a function that returns the text of open_memstream() is inlined, gcc takes that for a local variable. */
#if __GNUC__ >= 12
#pragma GCC diagnostic ignored "-Wdangling-pointer"
#endif

#include "common/base.h"
#include "common/cursor.h"

void test_register(const char *name, CMUnitTestFunction run, unsigned machine);

#define TEST(name) TEST_ON(EM_NONE, name)

/* A test for hosts with this ELF machine only. */
#define TEST_ON(machine, name) \
	static void name(void **state); \
	__attribute__((constructor)) static void register_##name(void) \
	{ \
		test_register(#name, name, machine); \
	} \
	static void name(void **state)

#define assert_contains(text, part) assert_string_equal(strstr(text, part) ? (part) : (text), part)

/* From a generator that each test starts with the same seed. */
uint64_t test_random(uint64_t below);

/* A directory that is removed after the test. */
const char *test_directory(void);

/* Writes a file under that directory, making its parents, and returns its path, which is valid until the next call. */
const char *test_write(const char *name, const char *text);

/* Flips, overwrites or cuts off a few bytes. */
void test_damage(byte_vec *bytes);
