#!/usr/bin/env bats
# opctl under the names opcontrol, operf and ophelp.
# Packages: jq procps libxml2-utils
load ../lib/common
load ../lib/control

setup() {
	common_setup
	mkdir bin
	for name in opcontrol operf ophelp; do
		ln -s "$OPKIT_BUILD/control/opctl" "bin/$name"
	done
	ln -s "$OPKIT_BUILD/report/oprep" bin/opreport
	PATH=$WORK/bin:$PATH
	export HOME=$WORK
}

@test "opcontrol remembers the session directory, and its settings move along" {
	unset OPKIT_SESSION_DIR
	contains "$(opcontrol --status)" "Session-dir: /var/lib/oprofile"
	opcontrol --session-dir=one
	opcontrol --callgraph 12 --buffer-size=65536 --buffer-watershed 0x400 --kernel-range=1,2
	opcontrol --session-dir=two
	run -0 opcontrol --status
	contains "$output" "Session-dir: $WORK/two"
	contains "$output" $'Call-graph depth: 12\nBuffer size: 65536\nCPU buffer watershed: 1024'
	contains "$(opctl --status --session-dir=two)" "Buffer size: $((65536 * $(getconf LONG_BIT) / 8))"
}

@test "the everyday workflow, with the report by the user who called sudo" {
	need_root
	build_thirds
	export SUDO_UID=65534
	opcontrol --no-vmlinux
	opcontrol --separate=cpu
	opcontrol --start
	opcontrol --reset
	./thirds 0.2
	as_nobody true
	ln -s oprep .bin/opreport
	contains "$(as_nobody opreport --exclude-dependent --demangle=smart --symbols)" large_share
	opcontrol --separate=none
	opcontrol --shutdown
	opcontrol --deinit
	equal "$(opcontrol --status | head -n 1)" "Daemon not running"
}

@test "operf takes its own options, and fills ./oprofile_data" {
	need_root
	build_thirds
	unset OPKIT_SESSION_DIR
	operf -l -t -e cpu-clock:1000000,page-faults:1 ./thirds 0.1
	operf --append --events cpu-clock:1000000 ./thirds 0.1
	[[ ! -e oprofile_data/samples/previous ]]
	contains "$(opreport --symbols event:cpu-clock)" large_share
	equal "$(oprep --session-dir=oprofile_data --format=json | jq -c '[.events[].name]')" '["cpu-clock","page-faults"]'
	refused 1 "exactly one" operf --system-wide true
}

@test "operf --system-wide runs until it is interrupted" {
	need_root
	build_thirds
	background operf --system-wide 2>notes
	eventually 20 grep -q Ctrl-C notes
	./thirds 0.1
	kill -INT "${STARTED[0]}"
	wait "${STARTED[0]}"
	holds "$(samples_of thirds) > 0"
}

@test "ophelp lists and checks events" {
	contains "$(ophelp)" $'cpu-clock: (counter: all)\n\tCPU time, by a timer (min count: 10000)'
	equal "$(ophelp --xml | xmllint --xpath 'string(//event[1]/@event_name)' -)" cpu-clock
	equal "$(ophelp --check-events "$(ophelp --get-default-event)" cs:10)" "0 1"
	equal "$(ophelp page-faults)" 2
	refused 1 "unknown event" ophelp -e nothing:1000
	refused 1 "only this machine's" ophelp --cpu-type=ppc64/power4
}
