# shellcheck shell=dash disable=SC2154
# The main job, and what an older kernel does in another way.

whole_machine() {
	opctl --start
	thirds 2 >"$OUT.truth"
	dd if=/dev/zero of=/dev/null bs=1M count=100
	oprep --symbols >"$OUT.report"
	grep large_share "$OUT.report"
}
check whole_machine

overflow() {
	local pid
	opctl --no-vmlinux --buffer-size=4K --start
	pid=$(status_of pid)
	kill -STOP "$pid"
	thirds 1 >/dev/null
	kill -CONT "$pid"
	thirds 0.2 >/dev/null
}
check overflow

hung_daemon() {
	opctl --no-vmlinux --start
	kill -STOP "$(status_of pid)"
	says "did not answer" opctl --start
	gains_samples 1
}
check hung_daemon
