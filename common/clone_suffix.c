#include "common/clone_suffix.h"

#include "common/base.h"

size_t clone_suffix_length(const char *text)
{
	static const char *const kinds[] = { ".part", ".isra",   ".constprop",   ".cold",      ".clone",
					     ".llvm", ".__uniq", ".specialized", ".localalias" };
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!starts_with(text, kinds[i]))
			continue;
		size_t length = strlen(kinds[i]);
		while (text[length] == '.' && text[length + 1] >= '0' && text[length + 1] <= '9')
			length += 1 + strspn(text + length + 1, "0123456789");
		return length;
	}
	return 0;
}

size_t clone_suffix_start(const char *symbol)
{
	size_t kept = 0, at = 0;
	while (symbol[at]) {
		size_t suffix = at > 0 && symbol[at] == '.' ? clone_suffix_length(symbol + at) : 0;
		at += MAX(suffix, 1);
		if (suffix == 0)
			kept = at;
	}
	return kept;
}
