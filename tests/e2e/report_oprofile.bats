#!/usr/bin/env bats
# What the real opreport printed for sessions that OProfile recorded. $OPKIT_OPROFILE_FIXTURES
# holds opt/demo, with sessions/ and expected/; each expected file starts with its command.
load ../lib/common

setup() {
	common_setup
	[[ -n ${OPKIT_OPROFILE_FIXTURES:-} ]] || skip "OPKIT_OPROFILE_FIXTURES is not set"
	EXPECTED=$OPKIT_OPROFILE_FIXTURES/opt/demo/expected
	ln -s "$(command -v oprep)" opreport
}

run_command_of() {
	local words
	read -ra words <"$EXPECTED/$1.txt"
	words=("${words[@]:2}")
	./opreport "${words[@]//\/opt\/demo/$OPKIT_OPROFILE_FIXTURES/opt/demo}" \
		--root="$OPKIT_OPROFILE_FIXTURES"
}

# The C library and the loader did not come with the sessions, so their functions have no names
# or addresses here. The XML's title is the command line.
without_unknowables() {
	sed -E -e '/libc\.so\.6|ld-linux/ s/^[0-9a-f]{8} /ADDRESS /' \
		-e 's/((libc\.so\.6|ld-linux-x86-64\.so\.2) +)[^ ]+/\1NAME/' \
		-e 's/name="(random|[^"]*libc\.so\.6)"  startingaddr=.*/NAME/' -e 's/title=".*"/TITLE/'
}

@test "every report has opreport's rows, numbers and layout" {
	local name
	for name in accumulated callgraph cpu-columns debug-info details diff exclude-dependent \
		images kernel-images merged symbols thread-columns threshold xml; do
		run_command_of $name >got.txt
		diff -u --label $name <(tail -n +2 "$EXPECTED/$name.txt" | without_unknowables) \
			<(without_unknowables <got.txt)
	done
}

@test "a specification that matches nothing fails in opreport's words" {
	run -1 run_command_of no-match
	equal "${lines[0]}" "$(tail -n +2 "$EXPECTED/no-match.txt")"
}

@test "a stretch cannot be chosen from a session without times" {
	run -1 oprep --input="$EXPECTED/../sessions/plain" --until=now
	contains "$output" "records no times"
}

@test "where opreport refuses two axes, threads are merged" {
	run_command_of unmerged >got.txt 2>notes.txt
	diff -u <(tail -n +2 "$EXPECTED/cpu-columns.txt" | without_unknowables) \
		<(without_unknowables <got.txt)
	contains "$(<notes.txt)" "merged 2 values of tid"
}
