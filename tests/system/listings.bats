#!/usr/bin/env bats
# How listings read: their length, their width and their names.
# bats file_tags=any-backend

load helpers

@test "a listing of inlined templates is short, fits a pipe, and leads with the user's line" {
	cat >lookup.cc <<-'END'
		#include <map>
		#include <string>
		#include <vector>
		using Index = std::map<std::string, std::vector<std::string>>;
		__attribute__((noipa)) size_t lookup(const Index &index, const std::vector<std::string> &keys) {
			size_t total = 0;
			for (const auto &key : keys)
				total += index.find(key)->second.size();
			return total;
		}
		int main() {
			Index index;
			std::vector<std::string> keys;
			for (int i = 0; i < 1000; i++)
				index[keys.emplace_back(std::to_string(i * 7919))].push_back("x");
			for (int i = 0; i < 4000; i++)
				lookup(index, keys);
		}
	END
	g++ -std=c++17 -O2 -g -o lookup lookup.cc
	ctl run -o lookup.hotasm -- ./lookup
	ctl report lookup.hotasm --method 'lookup(*' >listing
	(($(LC_ALL=C.UTF-8 wc -L <listing) <= 140))
	grep -q 'hottest lines: .* lookup.cc:8$' listing
	grep -q '; .*lookup.cc:8)\? > ' listing
	awk '/Hottest Region 1/ { on = 1 } /total for region 1/ { on = 0 } on { lines++; code += /0x[0-9a-f]+:  / }
		END { exit code < 50 || lines > 1.5 * code }' listing
	run -1 grep 'std::allocator<' listing
	ctl report lookup.hotasm --full-names | grep 'lookup(std::map<.*std::allocator<'
}
