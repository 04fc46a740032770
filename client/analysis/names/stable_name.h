/* Takes out of a function's name what differs between two runs or two builds of a program:
 *
 *   left out of the text       clone suffixes, Rust's hashes, the addresses and serial numbers of the JVM's generated
 *                              classes, and V8's marks for its tiers
 *   left out of the family     the numbers of lambdas and anonymous classes, and a script's directory, line and column
 *
 * Within one build, the text says which function it is. An edit elsewhere in the source can change the text, but leaves
 * the function in its family. Names are accepted as any version of hotasm has saved them. */
#pragma once

#include "common/base.h"

enum stable_name_kind {
	STABLE_NAME_PLAIN,            /* the family is the text */
	STABLE_NAME_NUMBERED,         /* "App::lambda$main$0", "main::{lambda()#2}::operator()() const" */
	STABLE_NAME_SCRIPT,           /* "JS:work /srv/app.js:7:14", "py::work:/srv/app.py" */
	STABLE_NAME_ANONYMOUS_SCRIPT, /* "JS: /srv/app.js:7:14" */
	STABLE_NAME_LAMBDA_PROXY,     /* "App$$Lambda::run", through which Java calls any of the lambdas of App */
};

struct stable_name {
	enum stable_name_kind kind;
	char *text, *family;
	uint32_t line, column; /* in a script; 0 if the name does not say */
};

/* `name` may also be a signature. In Go, what reads as a clone suffix is a function's own name: "main.cold". */
struct stable_name stable_name_parse(const char *name, bool is_go);

/* Of a JavaScript or Python function whose signature is its place, as one name. False for any other function. */
bool stable_name_of_script(const char *name, const char *signature, struct stable_name *ret);
void stable_name_clear(struct stable_name *name);

/* Only the text, which the caller frees. */
char *stable_name(const char *name);
