# shellcheck shell=dash disable=SC2154
# CPUs that come and go, under either backend.

comes_and_returns() {
	cpu1 0
	start_for_hotplug --backend="$1"
	cpu1 1
	cpu1_gains_samples
	cpu1 0
	cpu1 1
	opctl --reset
	cpu1_gains_samples
}

perf_hotplug() {
	comes_and_returns perf
}
check perf_hotplug

module_hotplug() {
	comes_and_returns oprofilefs
}
check module_hotplug
