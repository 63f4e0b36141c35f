// Sorts and counts made-up words through much inlined library code: words [ROUNDS]
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

namespace words
{
__attribute__((noinline)) size_t distinct(std::vector<std::string> &all)
{
	std::map<std::string, int> seen;

	std::sort(all.begin(), all.end(), [](const auto &a, const auto &b) { return a > b; });
	for (const auto &word : all)
		seen[word]++;
	return seen.size();
}
} // namespace words

int main(int argc, char **argv)
{
	size_t total = 0;

	for (long round = argc > 1 ? std::atol(argv[1]) : 1; round > 0; round--) {
		std::vector<std::string> all;

		for (long i = 0; i < 20000; i++)
			all.push_back(std::to_string(i * 7919 % 5003));
		total += words::distinct(all);
	}
	std::printf("%zu\n", total);
}
