# For the tests of stacks and waits, which judge folded stacks.

# fold [OPREP-ARGUMENTS...]: leaves the stacks in ./folded, without inlined frames, and the notes
# in ./notes.
fold() {
	oprep --format=folded "$@" >folded.raw 2>notes || { cat notes && return 1; }
	sed -E 's/;[^;]*_\[i\]//g' folded.raw >folded
}

# count PATTERN [EXCEPT]: the sum over the stacks that match one extended expression and not the
# other.
count() {
	sed -E 's/ ([0-9]+)$/\t\1/' folded |
		WANTED=$1 EXCEPT=${2:-^$} awk -F '\t' '
			$1 ~ ENVIRON["WANTED"] && $1 !~ ENVIRON["EXCEPT"] { sum += $2 }
			END { print sum + 0 }'
}

# mostly PERCENT AMONG PATTERN: that share of the stacks that match AMONG match PATTERN too, and
# there are enough of them to tell.
mostly() {
	local all others
	all=$(count "$2") others=$(count "$2" "$3")
	holds "$all >= 10 && $others <= $all * (100 - $1) / 100" ||
		{ cat notes && grep -E "${2%\$}" folded | head -n 20 && return 1; }
}

# near GOT WANTED PERCENT
near() {
	holds "$1 >= $2 * (1 - $3 / 100) && $1 <= $2 * (1 + $3 / 100)"
}
