#include "client/render/diff/markdown.h"

#include "common/text.h"

/* Only ` could end the span and only | its table cell. */
static void print_escaped(const char *text, size_t length, FILE *out)
{
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '`' || text[i] == '|')
			fprintf(out, "\\x%02x", text[i]);
		else
			fputc(text[i], out);
	}
}

void markdown_code(const char *text, size_t max_bytes, FILE *out)
{
	/* An empty span would be two backticks, which open a span that ends at the next two. */
	_cleanup_free_ char *safe = text_sanitize(text[0] ? text : " ");
	size_t length = strlen(safe), tail = 0;
	fputc('`', out);
	if (length > max_bytes) {
		print_escaped(safe, text_cut_length(safe, max_bytes / 2), out);
		fputs("…", out);
		tail = text_cut_length(safe, length - max_bytes / 2);
	}
	print_escaped(safe + tail, length - tail, out);
	fputc('`', out);
}
