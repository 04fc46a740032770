/* "hotasmctl jmh": replaces itself with a JVM that runs JMH, with hotasm's plugin (client/jmh) on the class path and
 * "-prof hotasm" among the arguments. */

#include <limits.h>

#include "client/commands/commands.h"
#include "common/log.h"
#include "common/os/install.h"

static bool names_the_profiler(const word_vec *words)
{
	for (size_t i = 1; i < words->count; i++) {
		struct cursor value = cursor_of_text(words->items[i]);
		if ((streq(words->items[i - 1], "-prof") || cursor_accept(&value, "-prof=")) &&
		    cursor_accept(&value, "hotasm") && (value.left == 0 || cursor_accept(&value, ":")))
			return true;
	}
	return false;
}

int command_jmh(struct options *options)
{
	const char *benchmarks = options->arguments.items[0];
	if (access(benchmarks, R_OK) < 0)
		return log_failure(EXIT_FAILURE,
				   "cannot read %s: %s. Build the benchmarks first, and give the path of their jar.",
				   benchmarks, strerror(errno));
	_cleanup_free_ char *plugin = install_find("hotasm-jmh.jar", "share/java", DATADIR "/java");
	if (!plugin)
		return log_failure(
			EXIT_FAILURE,
			"cannot find hotasm-jmh.jar in %s/java. Install Maven, and build and install hotasm again.",
			DATADIR);
	if (strchr(benchmarks, ':') || strchr(plugin, ':'))
		return log_failure(EXIT_FAILURE, "Java cannot have a \":\" in the path of a jar. Move %s.",
				   strchr(plugin, ':') ? plugin : benchmarks);

	char self[PATH_MAX] = "";
	if (readlink("/proc/self/exe", self, sizeof(self) - 1) > 0)
		setenv("HOTASMCTL", self, true);
	if (options->socket_path)
		setenv("HOTASM_SOCKET", options->socket_path, true);

	/* JMH's main class is named, because "java -jar" would ignore the class path, and so the plugin. */
	_cleanup_free_ char *class_path = xasprintf("%s:%s", benchmarks, plugin);
	const char *start[] = { "java", "-cp", class_path, "org.openjdk.jmh.Main", "-prof", "hotasm" };
	_cleanup_vec_ word_vec command = { 0 };
	vec_append(&command, start, ARRAY_SIZE(start) - (names_the_profiler(&options->arguments) ? 2 : 0));
	vec_append(&command, options->arguments.items + 1, options->arguments.count);
	execvp("java", (char *const *)command.items);
	const char *home = getenv("JAVA_HOME");
	_cleanup_free_ char *other = home ? xasprintf("%s/bin/java", home) : NULL;
	if (other)
		execv(command.items[0] = other, (char *const *)command.items);
	return log_failure(EXIT_FAILURE, "cannot run java: %s. Put it on the PATH, or set JAVA_HOME.", strerror(errno));
}
