/* The places where compilers and package managers keep other people's source. A file there is not the user's own, even
 * when the source root is / or a home directory. */
#pragma once

#include "common/base.h"

/* Whether a path goes through such a place after its first root_length bytes. So a user who chooses a root inside one,
 * to study that library, owns its files. */
bool library_path_below(const char *path, size_t root_length);

/* Whether a file's name is that of a module which is part of Node's or Python's executable. */
bool library_is_built_in(const char *name);

/* Whether a package, such as "java.util.", is one of the JDK's. */
bool library_is_jdk_package(const char *package);
