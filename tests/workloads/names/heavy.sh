#!/bin/sh
# Builds ./heavy in the current directory: heavy.sh [UNITS] of 2,500 C++ functions each (20), which
# all inline two levels of templates. ./heavy [CPU-SECONDS] spreads its time evenly over them.
# Packages: g++
set -e
units=${1:-20}
for unit in $(seq "$units"); do
	awk -v unit="$unit" 'BEGIN {
		print "#define INLINE static inline __attribute__((always_inline))"
		print "template <int N> INLINE unsigned mix(unsigned x) { return x * (2 * N + 1) + (x >> 7); }"
		print "template <int N> INLINE unsigned stir(unsigned x) { return mix<N>(x) ^ mix<N + 1>(x >> 3); }"
		print "namespace unit" unit " {"
		for (f = 0; f < 2500; f++)
			printf "unsigned f%d(unsigned x)\n{\n\tfor (int i = 0; i < 200; i++)\n\t\tx = stir<%d>(x + i);\n\treturn x;\n}\n", f, f % 97
		print "unsigned (*table[])(unsigned) = {"
		for (f = 0; f < 2500; f++)
			print "f" f ","
		print "};\nunsigned all(unsigned x) { for (auto f : table) x = f(x); return x; }\n}"
	}' >"unit$unit.cc"
done
{
	printf '#include <cstdlib>\n#include <ctime>\n'
	seq -f 'namespace unit%g { unsigned all(unsigned); }' "$units"
	echo 'int main(int argc, char **argv) { unsigned x = 1;'
	echo 'while (clock() < (argc > 1 ? atof(argv[1]) : 3) * CLOCKS_PER_SEC) {'
	seq -f 'x = unit%g::all(x);' "$units"
	echo '} }'
} >unit0.cc
seq -f unit%g.cc 0 "$units" | xargs -P "$(nproc)" -n 1 g++ -O0 -g -c
seq -f unit%g.o 0 "$units" | xargs g++ -o heavy
