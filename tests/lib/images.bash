# For the tests of kept images, JIT names, imports and archives.

# build_hot FILE FUNCTION [CC-FLAGS...]: a program that burns CPU in FUNCTION.
build_hot() {
	cc -O1 -g -DHOT="$2" "${@:3}" -o "$1" "$WORKLOADS/hot.c"
}

# build_workload NAME [CC-FLAGS...]
build_workload() {
	cc -O1 -D_GNU_SOURCE "${@:2}" -o "$1" "$WORKLOADS/$1.c"
}

# snapshot [OPREP-ARGUMENTS...]: saves a report by symbol, for the functions below.
snapshot() {
	oprep --symbols --format=json "$@" >"$WORK/report.json"
}

# samples_where CONDITION: the samples of the rows that meet a condition of jq's.
samples_where() {
	jq "[.rows[] | select($1) | .samples] | add // 0" "$WORK/report.json"
}

# named SYMBOL-REGEX [IMAGE-REGEX]: there are samples with that name, in that image.
named() {
	local count
	count=$(samples_where "(.symbol // \"\" | test(\"$1\")) and (.image | test(\"${2:-}\"))")
	((count > 0)) || { echo "no samples in $*"; head -c 3000 "$WORK/report.json"; return 1; }
}

# never_named SYMBOL-REGEX
never_named() {
	equal "$(samples_where ".symbol // \"\" | test(\"$1\")")" 0
}

# kept FILE: the store holds a copy.
kept() {
	local copy
	for copy in "$OPKIT_SESSION_DIR"/images/*; do
		cmp -s "$1" "$copy" && return
	done
	return 1
}

# ready COMMAND...: starts a workload that takes a gate, and waits until it stands there.
ready() {
	rm -f "$WORK/ready"
	background "$@" >"$WORK/ready"
	eventually 60 test -s "$WORK/ready"
}

all_threads_stopped() {
	! grep -qv '^[0-9]* (.*) T ' "/proc/$1/task"/*/stat
}

# freeze PID: its threads run on until the one that takes the signal has had a turn.
freeze() {
	kill -STOP "$1"
	eventually 30 all_threads_stopped "$1"
}
