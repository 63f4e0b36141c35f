# Runs opd and perf record -a in turn on the same work, and prints what each cost. The benchmark
# defines `report TOOL`, which makes a report under `timed reporting` and prints the numbers of
# samples kept and lost.
set -euo pipefail
workloads=$(cd "$(dirname "$0")/../workloads" && pwd)
PATH=$OPKIT_BUILD/control:$OPKIT_BUILD/report:$OPKIT_BUILD/daemon:$PATH
seconds=${BENCH_SECONDS:-60} rounds=${BENCH_ROUNDS:-1}
unset DEBUGINFOD_URLS

((EUID == 0)) || { echo "skipped: sampling the whole machine needs root" && exit 0; }
scratch=$(mktemp -d)
recorder=
trap '[[ -z $recorder ]] || kill "$recorder" 2>/dev/null; wait; rm -rf "$scratch"' EXIT
cd "$scratch"
export OPKIT_SESSION_DIR=$scratch/session
cc -O2 -fPIC -shared -o libthirds.so "$workloads/libthirds.c"
cc -O2 -o thirds "$workloads/thirds.c" -L. -lthirds -Wl,-rpath,"$PWD"

one_round() {
	case $1 in
	apps) "$workloads/apps.sh" ;;
	compiles) "$workloads/compiles.sh" 50 ;;
	thirds) ./thirds 2 >/dev/null ;;
	idle) sleep 2 ;;
	esac
}

# Seconds of CPU: the machine's busy time, and a process's with its threads and children.
busy_time() { awk '/^cpu / { print ($2 + $3 + $4 + $7 + $8) / 100 }' /proc/stat; }
cpu_time() {
	cat /proc/"$1"/task/*/schedstat | awk -v children="$(cut -d' ' -f16,17 "/proc/$1/stat")" '
		{ sum += $1 / 1e9 } END { split(children, c, " "); printf "%.6f\n", sum + (c[1] + c[2]) / 100 }'
}
calc() { awk "BEGIN { printf \"%.6f\n\", $* }"; }
bytes_in() { find "$@" -type f -printf '%s\n' | awk '{ sum += $1 } END { print sum + 0 }'; }
note() { echo "$work $tool $1 $2" >>figures; }
timed() { /usr/bin/time -o "$1" -f '%U %S %M' "${@:2}"; }
cpu_in() { tail -n 1 "$1" | awk '{ print $1 + $2 }'; }

start_recorder() {
	local command=(opd --foreground "${opd_options[@]}") waited=0

	rm -rf session perf.data perf-cache pid
	mkdir perf-cache
	[[ $tool == opkit ]] ||
		command=(perf --buildid-dir "$scratch/perf-cache" record -q -a -e cpu-clock:I -F 997 -o perf.data
			"${perf_options[@]}")
	[[ $tool != perf-z ]] || command+=(-z)
	# shellcheck disable=SC2016 # the inner shell notes its own pid
	timed recording sh -c 'echo $$ >pid; exec "$@"' - "${command[@]}" 2>log &
	until [[ -s pid && (-s perf.data || $(<log) == *"is ready"*) ]]; do
		((++waited < 600)) || { cat log && exit 1; }
		sleep 0.05
	done
	recorder=$(<pid)
}

opkit_samples() {
	oprep --format=json 2>/dev/null | jq -r '"\(.events[0].samples) \(.lost | add)"'
}

measure() {
	local began busy cpu all_busy samples lost

	all_busy=$(busy_time)
	start_recorder
	one_round "$work"
	note "cold-start-and-first-round,CPU-s" "$(cpu_time "$recorder")"
	began=$SECONDS busy=$(busy_time) cpu=$(cpu_time "$recorder")
	while ((SECONDS - began < seconds)); do one_round "$work"; done
	cpu=$(calc "$(cpu_time "$recorder") - $cpu")
	if [[ $work == idle ]]; then
		note "recorder,%-of-one-CPU" "$(calc "100 * $cpu / $((SECONDS - began))")"
	else
		note "recorder,%-of-busy-time" "$(calc "100 * $cpu / ($(busy_time) - $busy)")"
	fi
	all_busy=$(calc "$(busy_time) - $all_busy")
	kill -INT "$recorder"
	wait
	recorder=
	read -r samples lost < <(report "$tool")
	note "record-and-report,CPU-s" "$(calc "$(cpu_in recording) + $(cpu_in reporting)")"
	note "peak-resident,MB" "$(tail -n 1 recording | awk '{ print $3 / 1024 }')"
	if [[ $tool == opkit ]]; then
		note "stored,bytes-a-sample" "$(calc "$(bytes_in session/samples) / $samples")"
		note "kept-binaries,MB" "$(calc "$(bytes_in session/images) / 2 ^ 20")"
	else
		note "stored,bytes-a-sample" "$(calc "$(bytes_in perf.data) / $samples")"
		note "kept-binaries,MB" "$(calc "$(bytes_in perf-cache) / 2 ^ 20")"
	fi
	# Speed must not be bought with samples.
	[[ $work == idle ]] || awk "BEGIN { exit !($samples > 0.93 * 997 * $all_busy && $lost < 0.005 * $samples) }" ||
		{ echo "$tool has $samples samples and lost $lost, for ${all_busy}s of busy time" && exit 1; }
}

print_figures() {
	echo "Medians of $rounds (least to most), each over ${seconds}s after a warm-up round"
	sort -s -k4,4g figures | awk -v order="$(cut -d' ' -f1,3 figures | awk '!seen[$0]++' | tr '\n' ';')" '
		{ key = $1 " " $3 " " $2; values[key, ++count[key]] = $4 }
		function median(key) { return (values[key, int((count[key] + 1) / 2)] + values[key, int(count[key] / 2) + 1]) / 2 }
		function cell(key) {
			return sprintf("%.3g", median(key)) (count[key] > 1 ? sprintf(" (%.3g-%.3g)", values[key, 1], values[key, count[key]]) : "")
		}
		function ratio(a, b) { return median(b) ? sprintf("%.2f", median(a) / median(b)) : "-" }
		END {
			format = "%-44s %-22s %-22s %-22s %-7s %s\n"
			printf format, "", "opkit", "perf", "perf -z", "/perf", "/perf -z"
			for (i = 1; i < split(order, rows, ";"); i++) {
				row = label = rows[i]
				gsub("-", " ", label); sub(",", ", ", label); sub(" ", ": ", label)
				printf format, label, cell(row " opkit"), cell(row " perf"), cell(row " perf-z"),
					ratio(row " opkit", row " perf"), ratio(row " opkit", row " perf-z")
			}
		}'
}

# compare_recorders OPD-OPTIONS PERF-OPTIONS
compare_recorders() {
	read -ra opd_options <<<"$1"
	read -ra perf_options <<<"$2"
	for work in ${BENCH_WORK:-apps compiles}; do
		for ((round = 0; round < rounds; round++)); do
			for tool in opkit perf perf-z; do measure; done
		done
	done
	print_figures
}
