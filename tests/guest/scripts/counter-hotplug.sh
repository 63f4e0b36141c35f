# shellcheck shell=dash disable=SC2154
# The module's counters, on a CPU that goes and returns.

module_counter_hotplug() {
	start_for_hotplug --backend=oprofilefs --event=cycles:4000000
	cpu1 0
	cpu1 1
	cpu1_gains_samples
	opctl --deinit
	module_is_gone
}
check module_counter_hotplug
