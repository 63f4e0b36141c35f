#!/usr/bin/env bats
# The HTML page and the flame graph in headless Chromium. browser/scenes.cjs has the steps.
# Packages: chromium nodejs npm
# shellcheck disable=SC2154 # bats sets $stderr

load ../lib/common
load ../lib/pictures

setup_file() {
	"$OPKIT_SOURCE/build-aux/lint-web" --install
}

# scene NAME FILE [ARGUMENT]
scene() {
	NODE_PATH=$OPKIT_SOURCE/build-aux/web/node_modules CHROMIUM=${CHROMIUM:-$(command -v chromium)} \
		node "$BATS_TEST_DIRNAME/browser/scenes.cjs" "$@"
}

# Ten seconds with the known stacks and a loss, ten without samples, and ten with `render` and a wait.
replay_two_stretches() {
	local events=$'event name=cpu-clock\nevent name=wait'
	build_branches
	replay --tick=10s --label=part=0 <<-EOF
		clock epoch=1700000000
		$events
		$(process && echo "owner pid=7 rank=0" && known_stacks)
		loss count=9 time=9999ms
	EOF
	replay --tick=10s --label=part=1 <<-EOF
		clock epoch=1700000020
		$events
		$(process && echo "owner pid=7 rank=1" && stack 50 main render)
		$(waiting 7999ms 9999ms main parse)
	EOF
}

@test "dragging, zooming, searching, sorting and the code all work, and the address keeps them" {
	replay_two_stretches
	oprep -o page.html
	scene pointer page.html
}

@test "the keyboard alone can do it" {
	replay_two_stretches
	oprep -o page.html
	scene keyboard page.html
}

@test "a pause in sampling is on the timeline" {
	need_root
	build_thirds
	opctl --start
	./thirds 0.1
	opctl --stop
	./thirds 0.5
	opctl --start
	opctl --shutdown
	oprep -o page.html lib-image:thirds
	scene gap page.html
}

@test "a differential page is coloured by change" {
	build_branches
	{ process && stack 20 main parse && stack 40 main render; } | OPKIT_SESSION_DIR=$WORK/old replay
	{ process && stack 80 main parse && stack 20 main render; } | replay
	oprep --baseline=old -o page.html
	scene differential page.html
}

@test "hostile names are text in the page and in the flame graph" {
	replay_hostile_names
	oprep -o page.html
	oprep -o flame.svg
	scene hostile page.html "$HOSTILE_SHOWN"
	scene flameGraph flame.svg "$HOSTILE_SHOWN"
}

# many_stacks COUNT DEPTH: distinct stacks, each spelling its number with four functions.
many_stacks() {
	build_branches
	{
		process
		awk -v count="$1" -v depth="$2" -v list="$(for f in parse render recurse copy; do address_of $f; done)" '
			BEGIN {
				split(list, at)
				for (i = 0; i < count; i++) {
					callers = ""
					for (d = 0; d < depth; d++)
						callers = at[int(i / 4 ^ d) % 4 + 1] + 1 (d ? "," : "") callers
					print "sample pid=7 pc=" at[i % 2 + 1], "callers=" callers
				}
			}'
	} | replay
}

@test "100,000 distinct stacks fit, unpruned" {
	many_stacks 100000 12
	oprep -o page.html
	scene large page.html "Notes"
}

@test "a profile that is too large is pruned, says so, and keeps its self weights" {
	many_stacks 100000 28
	run --separate-stderr oprep -o page.html
	contains "$stderr" "to keep the page under 16 MB"
	holds "$(stat -c %s page.html) <= 16000000"
	scene large page.html "Pruned"
}
