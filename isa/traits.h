#pragma once

struct instruction_traits {
	unsigned vector_bits;
};
