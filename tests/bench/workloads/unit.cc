// One of the many like units of a large program: much of the standard library, and so much DWARF.
#include <map>
#include <regex>
#include <sstream>

extern "C" size_t work(size_t round)
{
	static const std::regex word("[a-z]+[0-9]{2,}");
	std::map<std::string, size_t> counts;
	std::ostringstream text;
	for (size_t i = 0; i < 20; i++)
		text << "word" << round * i % 997 << ' ';
	const std::string line = text.str();
	for (std::sregex_iterator match(line.begin(), line.end(), word), end; match != end; ++match)
		counts[match->str()]++;
	return counts.size();
}
