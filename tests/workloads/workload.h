/* What the workloads share. Each prints "ready" once it may be profiled, and ends by itself so that none can linger. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define LIFETIME_SECONDS 120

/* A function of this name that spends time in proportion to its argument. */
#define DEFINE_SPINNER(name) \
	__attribute__((noinline, aligned(64))) uint64_t name(uint64_t rounds) \
	{ \
		uint64_t value = __LINE__; \
		for (uint64_t i = 0; i < rounds; i++) { \
			value = value * 6364136223846793005U + i; \
			__asm__ volatile("" : "+r"(value)); \
		} \
		return value; \
	}

static inline double seconds_on(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline double cpu_seconds(void)
{
	return seconds_on(CLOCK_THREAD_CPUTIME_ID);
}

static inline void say(const char *line)
{
	puts(line);
	fflush(stdout);
}

static inline void be_ready(void)
{
	alarm(LIFETIME_SECONDS);
	say("ready");
}

/* Waits until the test creates a file. */
static inline void await_file(const char *path)
{
	while (access(path, F_OK) != 0)
		usleep(2000);
}

static inline void require(int condition, const char *what)
{
	if (!condition) {
		perror(what);
		exit(99);
	}
}
