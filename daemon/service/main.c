/* hotasmd's command line. service.h does the rest. */

#include <getopt.h>

#include "common/framing.h"
#include "common/log.h"
#include "daemon/service/service.h"

#define EXIT_USAGE 2

static const char usage[] =
	"Usage: hotasmd [--socket PATH] [--state-dir DIR] [--config FILE] [--check-config]\n"
	"\n"
	"Profiles processes for the users of hotasmctl. Run it as root; it stays in the foreground.\n"
	"\n"
	"  --socket PATH    where to listen (" DEFAULT_SOCKET_PATH ")\n"
	"  --state-dir DIR  where to keep profiles (" STATEDIR ")\n"
	"  --config FILE    limits and settings (" CONFIG_PATH ", if it exists)\n"
	"  --check-config   only say whether that file has a mistake\n"
	"  --help, --version\n";

static int run_private(struct service_options *options)
{
	const char *parent = getenv("TMPDIR");
	_cleanup_free_ char *directory = xasprintf("%s/hotasm-XXXXXX", parent && parent[0] ? parent : "/tmp");
	if (!mkdtemp(directory))
		return log_failure(EXIT_FAILURE, "cannot create %s: %s. Set TMPDIR.", directory, strerror(errno));
	options->state_path = directory;
	int status = service_run(options);
	rmdir(directory);
	return status;
}

int main(int argc, char **argv)
{
	static const struct option flags[] = {
		{ "socket", required_argument, NULL, 's' }, { "state-dir", required_argument, NULL, 'd' },
		{ "config", required_argument, NULL, 'c' }, { "check-config", no_argument, NULL, 'k' },
		{ "private", no_argument, NULL, 'p' },      { "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },      { 0 },
	};
	struct service_options options = { DEFAULT_SOCKET_PATH, STATEDIR, CONFIG_PATH, .is_config_optional = true };
	bool only_checks = false;
	for (int flag; (flag = getopt_long(argc, argv, "h", flags, NULL)) >= 0;) {
		if (flag == 's') {
			options.socket_path = optarg;
		} else if (flag == 'd') {
			options.state_path = optarg;
		} else if (flag == 'c') {
			options.config_path = optarg;
			options.is_config_optional = false;
		} else if (flag == 'k') {
			only_checks = true;
		} else if (flag == 'p') {
			options.is_private = true;
		} else if (flag == 'h' || flag == 'V') {
			fputs(flag == 'h' ? usage : "hotasmd " PACKAGE_VERSION "\n", stdout);
			return EXIT_SUCCESS;
		} else {
			return log_failure(EXIT_USAGE, "see \"hotasmd --help\".");
		}
	}
	if (optind < argc)
		return log_failure(EXIT_USAGE, "unexpected argument \"%s\". See \"hotasmd --help\".", argv[optind]);
	if (only_checks)
		return service_check_config(&options);
	return options.is_private ? run_private(&options) : service_run(&options);
}
