#include "isa/x86/traits.h"

int x86_64_traits(struct cursor bytes, struct instruction_traits *ret)
{
	return -EBADMSG;
}

int i386_traits(struct cursor bytes, struct instruction_traits *ret)
{
	return -EBADMSG;
}
