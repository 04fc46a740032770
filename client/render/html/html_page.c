#include "client/render/html/html_page.h"

#include <libdeflate.h>
#include <resolv.h>

#include "client/render/html/page_files.h"
#include "client/render/json.h"

#define COMPRESSION_LEVEL 7

/* For each file its name and its text, each with a NUL; then one more NUL. */
extern const char page_files[];
__asm__(".pushsection .rodata\n"
	"page_files:\n"
	".irp name, " PAGE_FILES "\n"
	".asciz \"\\name\"\n"
	".incbin \"" SOURCE_DIRECTORY "/client/render/page/\\name\"\n"
	".byte 0\n"
	".endr\n"
	".byte 0\n"
	".popsection");

static const char *file_text(const char *name)
{
	return name + strlen(name) + 1;
}

#define page_files_foreach(name) for (const char *name = page_files; *name; name = file_text(file_text(name)))

/* Base64 has no "<", so a target's text cannot close the element that holds it. */
static void print_base64(const void *bytes, size_t size, FILE *out)
{
	size_t room = size / 3 * 4 + 8;
	_cleanup_free_ char *text = xreallocarray(NULL, room, 1);
	b64_ntop(bytes, size, text, room);
	fputs(text, out);
}

void html_page_add_block(const char *name, json_t *block, FILE *out)
{
	_cleanup_free_ char *text = json_dumps(block, JSON_DUMP_FLAGS);
	json_decref(block);
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
	if (!text || !compressor)
		_exit(EXIT_NO_MEMORY);
	size_t size = strlen(text), room = libdeflate_gzip_compress_bound(compressor, size);
	_cleanup_free_ uint8_t *compressed = xreallocarray(NULL, room, 1);
	fprintf(out, "<script type=\"application/gzip\" id=\"block-%s\">", name);
	print_base64(compressed, libdeflate_gzip_compress(compressor, text, size, compressed, room), out);
	fputs("</script>\n", out);
	libdeflate_free_compressor(compressor);
}

/* Modules cannot be inline and import each other, so an import map gives each name a data: URL. */
static void print_modules(FILE *out)
{
	const char *separator = "";
	fputs("<script type=\"importmap\">{\"imports\":{", out);
	page_files_foreach(name) {
		if (!ends_with(name, ".js"))
			continue;
		_cleanup_free_ char *text = xasprintf("%s//# sourceURL=%s\n", file_text(name), name);
		fprintf(out, "%s\n\"%s\":\"data:text/javascript;base64,", separator, name);
		print_base64(text, strlen(text), out);
		fputc('"', out);
		separator = ",";
	}
	fputs("}}</script>\n", out);
}

/* The first of the files is the markup. All else goes at the end of its body. */
static const char *end_of_body(void)
{
	return strstr(file_text(page_files), "</body>");
}

void html_page_begin(FILE *out)
{
	const char *markup = file_text(page_files);
	fprintf(out, "%.*s<style>\n", (int)(end_of_body() - markup), markup);
	page_files_foreach(name)
		if (ends_with(name, ".css"))
			fputs(file_text(name), out);
	fputs("</style>\n", out);
}

void html_page_end(const char *module, FILE *out)
{
	print_modules(out);
	fprintf(out, "<script type=\"module\">import \"%s\";</script>\n%s", module, end_of_body());
}
