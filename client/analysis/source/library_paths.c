#include "client/analysis/source/library_paths.h"

static const char *const system_directories[] = {
	"/lib/",          "/lib64/",         "/usr/include/",       "/usr/lib/",
	"/usr/lib64/",    "/usr/share/",     "/usr/local/include/", "/usr/local/lib/",
	"/usr/local/go/", "/usr/src/debug/", "/nix/store/",         "/opt/rh/",
	"/rustc/",        "/rust/deps/",
};

/* These are found under any prefix. */
static const char *const package_directories[] = {
	"/include/c++/",     "/lib/gcc/",     "/lib/clang/",        "/libstdc++-v3/",
	"/sysroot/usr/",     "/.conan/",      "/.conan2/",          "/vcpkg_installed/",
	"/_deps/",           "/rustlib/",     "/.rustup/",          "/.cargo/",
	"/cargo/registry/",  "/cargo/git/",   "/library/core/src/", "/library/alloc/src/",
	"/library/std/src/", "/pkg/mod/",     "/node_modules/",     "/site-packages/",
	"/dist-packages/",   "/lib/python3.", "/lib64/python3.",
};

bool library_path_below(const char *path, size_t root_length)
{
	for (size_t i = 0; i < ARRAY_SIZE(system_directories); i++)
		if (strlen(system_directories[i]) > root_length && starts_with(path, system_directories[i]))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(package_directories); i++) {
		/* The search starts where a match would end just past the root. */
		size_t length = strlen(package_directories[i]);
		if (strstr(path + (root_length >= length ? root_length - length + 1 : 0), package_directories[i]))
			return true;
	}
	return false;
}

bool library_is_built_in(const char *name)
{
	return starts_with(name, "node:") || starts_with(name, "<frozen ");
}

bool library_is_jdk_package(const char *package)
{
	return starts_with(package, "java.") || starts_with(package, "jdk.") || starts_with(package, "sun.");
}
