#include "client/commands/recording/control_lines.h"

#include <signal.h>
#include <strings.h>

#define BLANKS " \t\r"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static char *trim(char *text)
{
	size_t length = strlen(text);
	while (length > 0 && strchr(BLANKS, text[length - 1]))
		text[--length] = '\0';
	if (starts_with(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	return text + strspn(text, BLANKS);
}

static int obey(char *line, struct daemon_connection *connection, const char *trial)
{
	const char *verb = strsep(&line, BLANKS), *rest = line ? trim(line) : "";
	if (strcasecmp(verb, "mark") == 0)
		return daemon_connection_switch(connection, HOTASM__REQUEST__BODY_MARK, trial, rest);
	if (strcasecmp(verb, "pause") == 0 && !rest[0])
		return daemon_connection_switch(connection, HOTASM__REQUEST__BODY_PAUSE, trial, NULL);
	if (strcasecmp(verb, "resume") == 0 && !rest[0])
		return daemon_connection_switch(connection, HOTASM__REQUEST__BODY_RESUME, trial, NULL);
	return fail(&connection->failure, -EINVAL,
		    "--control takes only the lines \"pause\", \"resume\" and \"mark NAME\"");
}

static void end_line(struct control_lines *lines, struct daemon_connection *connection, const char *trial)
{
	lines->line[MIN(lines->length, MAX_CONTROL_LINE_BYTES)] = '\0';
	bool is_text = strlen(lines->line) == lines->length;
	lines->length = 0;
	char *line = trim(lines->line);
	if (is_text && !line[0])
		return;
	int r = is_text ? obey(line, connection, trial)
			: fail(&connection->failure, -EINVAL, "a line for --control must be text of at most %d bytes",
			       MAX_CONTROL_LINE_BYTES);

	/* A program that does not read the answers must not cost the profile. */
	sighandler_t before = signal(SIGPIPE, SIG_IGN);
	if (r < 0)
		daemon_connection_log_failure(connection);
	dprintf(STDOUT_FILENO, "%s\n", r < 0 ? "failed" : "ok");
	signal(SIGPIPE, before);
}

bool control_lines_read(struct control_lines *lines, int fd, struct daemon_connection *connection, const char *trial)
{
	char bytes[MAX_CONTROL_LINE_BYTES];
	ssize_t count = read(fd, bytes, sizeof(bytes));
	for (ssize_t i = 0; i < count; i++) {
		if (bytes[i] == '\n') {
			end_line(lines, connection, trial);
			continue;
		}
		lines->line[MIN(lines->length, MAX_CONTROL_LINE_BYTES)] = bytes[i];
		lines->length++;
	}
	if (count <= 0)
		end_line(lines, connection, trial);
	return count > 0;
}
