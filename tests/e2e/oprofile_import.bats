#!/usr/bin/env bats
# OProfile's sample files, written here byte by byte in both formats.
# Packages: jq
# shellcheck disable=SC2030,SC2031,SC2034 # each test sets its own variables, for sample_file
load ../lib/common
load ../lib/images
load ../lib/oprofile

EVENT=CPU_CLK_UNHALTED.1000.0

setup() {
	common_setup
	build_hot program crunch
	VERSION=0x13 SESSION=old/samples/current APP="{root}$WORK/program"
	CRUNCH=$(offset_of program crunch) MAIN=$(offset_of program main)
}

address_of() {
	nm vmlinux | awk -v name="$1" '$3 == name { print "0x" $1 }'
}

write_program() {
	MTIME=$(stat -c %Y program) sample_file "$APP/{dep}/$APP/$EVENT.all.all.all" \
		$((CRUNCH + 1)) 70 $((CRUNCH + 2)) 20 "$MAIN" 10
}

@test "both formats give their counts, events, kernel, anonymous code and losses" {
	for VERSION in 0x12 0x13; do
		rm -rf old
		write_program
		KERNEL=1 sample_file "$APP/{dep}/{kern}/no-vmlinux/$EVENT.all.all.all" 0xffffffff81000010 5
		ANONYMOUS=0x7000 sample_file "$APP/{dep}/{anon:anon}/9.0x7000.0x8000/$EVENT.all.all.all" 16 3
		mkdir -p "$SESSION/stats/cpu1"
		echo 4 >"$SESSION/stats/cpu1/sample_lost_overflow"
		snapshot --session-dir=old
		equal "$(samples_where '.symbol == "crunch" and .weight == 90000')" 90
		equal "$(samples_where '.symbol == "main"')" 10
		equal "$(samples_where '.image == "no-vmlinux"')" 5
		equal "$(samples_where '.image == "anon (tgid:9 range:0x7000-0x8000)"')" 3
		equal "$(jq .lost.overflow report.json)" 4
		run -0 oprep --input=old --details
		contains "$output" "CPU: Intel Haswell microarchitecture, speed 2000 MHz"
		contains "$output" 00007010
	done
	run -1 oprep --input=old --verify
	contains "$output" "holds OProfile's samples"
}

@test "call graphs, separation and saved sessions" {
	SESSION=old/samples/saved
	sample_file "$APP/{dep}/$APP/$EVENT.7.8.0" "$CRUNCH" 30
	sample_file "$APP/{dep}/$APP/$EVENT.7.9.1" "$CRUNCH" 12
	sample_file "$APP/{dep}/$APP/{cg}/$APP/$EVENT.7.8.0" $(((MAIN + 9) << 32 | CRUNCH)) 29
	snapshot --input=old session:saved tid:9
	equal "$(samples_where true)" 12
	run -0 oprep --input=old/samples/saved --callgraph --merge=all
	grep -E '^  29 +100.000 +main$' <<<"$output"
	run -1 oprep --input=old
	contains "$output" "session:NAME"
}

@test "an oparchive tree supplies its own binaries" {
	SESSION=tree/var/lib/oprofile/samples/current
	write_program
	install -Dp program "tree/$WORK/program"
	build_hot program impostor
	snapshot archive:tree
	equal "$(samples_where '.symbol == "crunch"')" 90
}

@test "kernel samples are named from a vmlinux, which an archive takes along" {
	build_hot vmlinux kernel_function -static -Wl,--defsym=_text=_start
	offset=$(($(address_of kernel_function) - $(address_of _text)))
	KERNEL=1 sample_file "$APP/{dep}/{root}$WORK/vmlinux/$EVENT.all.all.all" "$offset" 7
	KERNEL=1 sample_file "$APP/{dep}/{root}/proc/kallsyms/$EVENT.all.all.all" "$offset" 2
	snapshot --input=old
	equal "$(samples_where '.symbol == "kernel_function"')" 7
	oprep --input=old --vmlinux=vmlinux --archive=old.tar.zst
	rm -r old vmlinux
	snapshot --input=old.tar.zst
	equal "$(samples_where '.symbol == "kernel_function"')" 9
}

@test "a binary that has changed gives no names" {
	write_program
	touch -d 2001-01-01 program
	run -0 snapshot --input=old
	contains "$output" "another modification time"
	equal "$(samples_where '.symbol == null')" 100
}

@test "damaged and unsupported files are named, and the rest is read" {
	write_program
	truncate -s $((72 + 32 + 3 * 16)) "$SESSION/$APP/{dep}/$APP/$EVENT.all.all.all"
	VERSION=0x11 sample_file "$APP/{dep}/{root}/lib/old.so/$EVENT.all.all.all" 1 1
	run -0 snapshot --input=old
	contains "$output" "read 2 of its 3 addresses"
	contains "$output" "not 0x12 or 0x13"
	equal "$(samples_where true)" 90
}

@test "a binary that an archive lacks is called by its own path" {
	write_program
	rm program
	oprep --input=old --archive=old.tar.zst
	run -0 snapshot --input=old.tar.zst
	contains "$output" "oprep: $WORK/program has no names"
}
