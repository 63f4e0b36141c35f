# The recorders that are compared: how each is started, and how its profile is read.
# A tool's name is its family, then -fp or -stacks for its kind of stack, then -z if compressed.
# shellcheck disable=SC2034 # for recording.bench
ALL_TOOLS="none opkit perf perf-z opkit-fp perf-fp perf-fp-z opkit-stacks perf-stacks perf-stacks-z samply"

# A pattern for the work's programs, by which its samples are told from the rest of the machine's.
programs_of() {
	case $1 in
	apps) echo '^(python3|sqlite3|xz|seq)' ;;
	compiles) echo '^(gcc|cc1|as(;|$)|[a-z0-9_]+-linux-gnu-)' ;;
	*) echo "^$1" ;;
	esac
}

# recorder_command TOOL: sets $command.
recorder_command() {
	case $1 in
	opkit*) command=(opd --foreground) ;;
	# Like opkit, it leaves the idle task out (:I).
	perf*) command=(perf --buildid-dir "$PWD/kept" record -q -a -e cpu-clock:I -F 997 --max-size=4G -o perf.data) ;;
	# It cannot sample the whole machine, so it follows this shell's children.
	samply) command=(samply record --save-only --rate 997 --output samply.json.gz --pid $$) ;;
	esac
	case $1 in
	opkit-fp) command+=(--callgraph --unwind=fp) ;;
	opkit-stacks) command+=(--callgraph) ;;
	perf-fp*) command+=(-g) ;;
	perf-stacks*) command+=(--call-graph=dwarf) ;;
	esac
	[[ $1 != *-z ]] || command+=(-z)
}

is_sampling() {
	case $1 in
	opkit*) grep -q 'is ready' log ;;
	perf*) [[ -s perf.data ]] ;;
	samply) grep -q 'Recording process' log ;;
	esac
}

# samples_file TOOL, kept_files TOOL
samples_file() {
	case $1 in
	opkit*) echo session/samples ;;
	perf*) echo perf.data ;;
	samply) echo samply.json.gz ;;
	esac
}

kept_files() {
	if [[ $1 == opkit* ]]; then echo session/images; else echo kept; fi
}

# make_report TOOL: the report that is timed. It is by symbol when flat, and otherwise of every stack.
make_report() {
	local perf=(perf --buildid-dir kept)

	case $1 in
	opkit) ./usage reporting oprep --symbols --no-inline ;;
	opkit-*) ./usage reporting oprep --format=folded --no-inline ;;
	perf | perf-z) ./usage reporting "${perf[@]}" report --stdio --no-inline -n --sort comm,dso,sym ;;
	perf-*) ./usage reporting "${perf[@]}" script --no-inline -F comm,ip,sym ;;
	# A browser makes its report.
	samply) ./usage reporting true ;;
	esac >report.txt 2>log
}

# profile_rows TOOL: prints "SAMPLES PROGRAM SYMBOL" rows. samply's have no symbols.
profile_rows() {
	case $1 in
	opkit*)
		oprep --symbols --format=json 2>log |
			jq -r '.rows[] | "\(.samples) \(.app | split("/")[-1]) \(.symbol)"'
		;;
	perf | perf-z) awk '!/^#/ && NF { print $2, $3, $NF }' report.txt ;;
	perf-*) awk -v RS= '{ count[$1 " " $3]++ } END { for (key in count) print count[key], key }' report.txt ;;
	samply)
		zcat samply.json.gz | jq -r '.threads[] | "\(.samples.threadCPUDelta | map(select(. > 0)) | length) \(.name) -"'
		;;
	esac
}

lost_samples() {
	if [[ $1 == opkit* ]]; then oprep --format=json 2>log | jq '.lost | add // 0'; else echo 0; fi
}

ownerless_samples() {
	oprep --by=user --format=json 2>log | jq '[.rows[] | select(.user == null) | .samples] | add // 0'
}

# folded_percent WORK CONDITION: of the workload's stacks in user mode, in opkit's report.
folded_percent() {
	awk -v programs="$(programs_of "$1")" '
		$0 ~ programs && !/_\[k\] [0-9]+$/ { all += $NF; if ('"$2"') chosen += $NF }
		END { if (all) print 100 * chosen / all }' report.txt
}

# uncut_percent WORK: by opkit's own marks.
uncut_percent() {
	folded_percent "$1" '!/;\[truncated\];/'
}

# whole_percent TOOL WORK: by one test for all tools, that stacks reach where programs start.
whole_percent() {
	case $1 in
	opkit-*) folded_percent "$2" '/__libc_start|_dl_start|;_start/' ;;
	perf-fp* | perf-stacks*)
		awk -v RS= -v programs="$(programs_of "$2")" '
			$1 ~ programs && $2 !~ /^ffff/ { all++; whole += /__libc_start|_dl_start| _start/ }
			END { if (all) print 100 * whole / all }' report.txt
		;;
	esac
}
