#!/usr/bin/env bats
# The perf backend on any x86-64 kernel that comes as a Debian package. It is run by hand:
#   GUEST_KERNEL_PACKAGE=/path/to/linux-image.deb bats tests/guest/given
load ../../lib/common
load ../../lib/stacks
load ../lab/lab

setup_file() {
	[[ -f ${GUEST_KERNEL_PACKAGE-} ]] || { echo "set GUEST_KERNEL_PACKAGE" && return 1; }
	# Without the checks of the module and of the rate limit.
	GUEST_ONLY='[!mr]*' boot given exact basics stacks limits
}

@test "the profile is within 3 points of the truth, and the kernel has names" {
	passed whole_machine
	matches_truth "$OUT/whole_machine.truth" 3
	weighs_as_truth "$OUT/whole_machine.truth"
	ask '.rows[] | select(.image == "kallsyms") | .symbol' --symbols | grep -E 'zero|clear_user'
}

@test "a stopped daemon's overflow is counted" {
	passed overflow
	holds "$(ask .lost.overflow) > 800"
}

@test "a hung daemon is replaced" {
	passed hung_daemon
}

@test "stacks are whole without frame pointers" {
	passed awkward_stacks
	fold
	mostly 90 ';brief$' '^awkward;_start;[^;]+;[^;]+;main;prologues;brief$'
	mostly 90 ';handler;spin$' '^awkward;_start;.*;main;signalled;.*;handler;spin$'
}

@test "a wait for a lock has its stack, its class and its symbol" {
	passed waits
	fold event:wait
	near "$(count ';main;wait_for_mutex;')" \
		"$(awk '$1 == "wait_for_mutex" { print $2 * 1e6 }' "$OUT/waits.truth")" 10
	equal "$(ask '.locks[0].symbol' --locks)" ledger_lock
}

@test "a plain user profiles one command" {
	passed paranoid_levels
	weighs_as_truth "$OUT/paranoid_levels.truth"
}

@test "the kernel's log is clean" {
	clean_kernel_log
}
