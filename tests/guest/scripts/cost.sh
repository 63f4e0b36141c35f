# shellcheck shell=dash disable=SC2154
# What a sample costs the whole machine: interrupts, kernel workers and opd together.

# Prints a line of NAME, seconds that the CPU was busy, and samples, for a fixed piece of work.
measure() {
	local before after samples=0
	# Time to keep the files that the start has found.
	sleep 2
	[ "$1" = none ] || samples=$(status_of samples)
	before=$(cat /proc/uptime)
	spin 150000000
	[ "$1" = none ] || samples=$(($(status_of samples) - samples))
	after=$(cat /proc/uptime)
	echo "$before $after" | awk -v name="$1" -v samples="$samples" \
		'{ print name, $3 - $1 - ($4 - $2), samples }'
}

cost() {
	opctl --no-vmlinux --rate=5000 --unwind=fp
	measure none >"$OUT.figures"
	for backend in perf oprofilefs; do
		opctl --backend=$backend --callgraph=0 --start
		measure $backend
		opctl --callgraph=32
		measure $backend+stacks
		opctl --stop
	done | grep -E '^(perf|oprofilefs)' >>"$OUT.figures"
}
check cost
