#!/usr/bin/env bats
# Daemons that die or hang.
# Packages: jq procps
load ../lib/common
load ../lib/control

@test "a killed daemon is explained, and replaced" {
	need_root
	opctl --start
	pid=$(status .pid)
	kill -KILL "$pid"
	eventually 20 has_ended "$pid"
	status_is .state idle
	contains "$(status .warnings)" "was killed"
	contains "$(opctl --start 2>&1)" "was killed"
	status_is .state running
}

@test "a stopped daemon is explained, and replaced" {
	need_root
	opctl --start
	pid=$(status .pid)
	kill -STOP "$pid"
	eventually 20 grep -q '^State:.T' "/proc/$pid/status"
	OPKIT_PATIENCE=2s refused 1 "kill -CONT $pid" opctl --status
	contains "$(opctl --start 2>&1)" "the daemon (pid $pid)"
	has_ended "$pid"
	status_is .state running
}

# hold_lock NAME: a process of that name takes the daemon's lock, and ignores SIGTERM.
hold_lock() {
	opctl --start-daemon
	lock=$(readlink "/proc/$(status .pid)"/fd/* | grep '^/run/.*\.lock$')
	opctl --shutdown
	cc -o "$1" "$WORKLOADS/lock_holder.c"
	background "./$1" "$lock" >held
	eventually 20 test -s held
}

@test "a daemon that ignores SIGTERM is killed" {
	need_root
	hold_lock opd
	contains "$(OPKIT_PATIENCE=0.3s opctl --shutdown 2>&1)" "(pid ${STARTED[0]})"
	eventually 20 has_ended "${STARTED[0]}"
	opctl --start
}

@test "a process that is not opd is never signalled" {
	need_root
	hold_lock bystander
	OPKIT_PATIENCE=0.2s refused 1 "(bystander), which is not opd" opctl --shutdown
	run ! has_ended "${STARTED[0]}"
	rm "$lock"
}
