#!/usr/bin/env bats
# When collection is disturbed, the loss is counted or the gap recorded, and sampling goes on.
load ../lib/common

setup() {
	need_root
	common_setup
	build_thirds
}

samples_of() {
	rows "map(select(.app == \"$WORK/$1\") | .samples) | add // 0"
}

is_sampled() {
	(($(samples_of "$1") > 200))
}

has_warning() {
	opctl --status --format=json | jq -e --arg word "$1" '.warnings | any(contains($word))'
}

@test "a stopped daemon's overflow is counted, and the mappings that it missed are recovered" {
	cp thirds newcomer
	opctl --buffer-size=4K --start
	pid=$(daemon_pid)
	kill -STOP "$pid"
	for _ in {1..100}; do /bin/true; done
	background ./newcomer 60
	./thirds 4 >/dev/null
	kill -CONT "$pid"
	eventually 30 is_sampled newcomer
	oprep --format=json >report
	# Two programs were busy for four seconds each, and the buffers hold a tenth of one.
	jq -e '.lost.overflow > 3500' report
	jq -e '.notes | any(contains("dropped records about processes"))' report
	contains "$(oprep --symbols "image:$WORK/newcomer")" large_share
}

@test "an event disabled behind the daemon's back is a gap, and is opened again within three ticks" {
	cc -o disable "$WORKLOADS/disable_events.c"
	opctl --tick=1s --start
	pid=$(daemon_pid)
	mapfile -t events < <(find "/proc/$pid/fd" -lname '*perf_event*' -printf '%f\n')
	./disable "$pid" "${events[@]}"
	eventually 30 has_warning disabled
	./thirds 0.5 >/dev/null
	is_sampled thirds
	oprep --format=json | jq -e '
		[.gaps[] | select(.reason == "disabled" and .event == "cpu-clock")] |
		length > 0 and all((.to | fromdate) - (.from | fromdate) <= 3)'
}

@test "samples carry their user, command and cgroup" {
	opctl --start
	as_nobody ./thirds 0.3 >/dev/null
	equal "$(rows "map(select(.app == \"$WORK/thirds\")) | first | \"\(.user) \(.comm) \(.cgroup != null)\"" \
		--by=user,comm,cgroup)" "nobody thirds true"
}
