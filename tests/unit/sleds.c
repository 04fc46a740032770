#include "tests/unit/sleds.h"

#include "client/render/render.h"

/* Two functions that touch, in which every address begins an instruction. */
__asm__(".text\n.globl first_sled, second_sled\n"
	".type first_sled, @function\nfirst_sled: .fill 100, 1, 0x50\n.size first_sled, 100\n"
	".type second_sled, @function\nsecond_sled: .fill 99, 1, 0x90\nret\n.size second_sled, 100\n");

void sleds_profile(byte_vec *ret)
{
	struct resolver *resolver = replay_begin("\033[2J</script>");
	uint64_t first = (uintptr_t)first_sled;
	replay_sample(resolver, 0, first, 100);
	replay_sample(resolver, 0, first + 32, 300);
	replay_sample(resolver, 0, first + 99, 200);
	replay_sample(resolver, NS_PER_S, (uintptr_t)second_sled, 350);
	replay_sample(resolver, NS_PER_S, 0x10, 50);
	replay_end(resolver, 2 * NS_PER_S, ret);
}

Hotasm__Profile *sleds_message(void)
{
	_cleanup_vec_ byte_vec bytes = { 0 };
	sleds_profile(&bytes);
	return hotasm__profile__unpack(NULL, bytes.count, bytes.items);
}

struct profile *sleds_open(const Hotasm__Profile *message)
{
	size_t size = hotasm__profile__get_packed_size(message);
	_cleanup_free_ uint8_t *bytes = xcalloc(size, 1);
	return replay_open(cursor_of(bytes, hotasm__profile__pack(message, bytes)), 1);
}

char *sleds_render(const struct profile *profile, struct view view, enum report_format format, size_t *ret_size)
{
	char *text = NULL;
	size_t size;
	view.format = format;
	FILE *out = open_memstream(&text, ret_size ? ret_size : &size);
	render(profile, &view, out);
	fclose(out);
	return text;
}

uint32_t sleds_add_string(Hotasm__Profile *message, const char *text)
{
	ProtobufCBinaryData *strings = &message->strings;
	uint32_t index = 0;
	for (size_t i = 0; i < strings->len; i++)
		index += strings->data[i] == '\0';
	strings->data = xreallocarray(strings->data, strings->len + strlen(text) + 1, 1);
	memcpy(strings->data + strings->len, text, strlen(text) + 1);
	strings->len += strlen(text) + 1;
	return index;
}

uint32_t sleds_add_frame(Hotasm__Profile *message, uint32_t file, uint32_t line)
{
	add_row(message, frame_methods, 1U);
	add_row(message, frame_files, file);
	add_row(message, frame_lines, line);
	add_row(message, frame_bytecodes, -1);
	add_row(message, frame_parents, 0U);
	return (uint32_t)message->n_frame_methods - 1;
}
