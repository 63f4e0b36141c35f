# shellcheck shell=dash disable=SC2154
# oprofilefs by itself, without opd.

mount_by_hand() {
	modprobe_opkit
	mkdir /dev/oprofile
	mount -t oprofilefs nodev /dev/oprofile
	cd /dev/oprofile || return
	trap 'end_started; unmount_by_hand' EXIT
}

modprobe_opkit() {
	insmod "/lib/modules/$(uname -r)/extra/opkit.ko"
}

unmount_by_hand() {
	cd / && umount /dev/oprofile && rmdir /dev/oprofile && rmmod opkit
}

# rejects FILE VALUE...: by the shell's own echo, since a process for each would take seconds.
rejects() {
	local file=$1 before after value
	shift
	read -r before <"$file"
	for value; do
		not echo "$value" 2>/dev/null >"$file"
	done
	read -r after <"$file"
	[ "$after" = "$before" ]
}

control_files() {
	mount_by_hand
	[ "$(stat -f -c %t .)" = 6f70726f ]
	[ "$(cat buffer_size buffer_watershed cpu_buffer_size pointer_size enable | xargs)" = \
		"131072 32768 8192 8 0" ]
	[ "$(cat cpu_type)" = "$([ -d 0 ] && echo "$(uname -m)/perf" || echo timer)" ]
	echo 0x10 >backtrace_depth
	says 16 cat backtrace_depth
	echo ' 010 ' >backtrace_depth
	says 8 cat backtrace_depth

	set +x
	find . -type f -perm 644 ! -name session_dir >/tmp/settings
	while read -r file; do
		echo "$file"
		rejects "$file" '' -1 1x 08 '1 1' 1.5 18446744073709551616 "$(printf %0100d 1)"
	done </tmp/settings
	set -x
	rejects buffer_size 0 8191 16777217
	rejects cpu_buffer_size 0 511 1048577
	rejects backtrace_depth 1025
	rejects timer/rate 0 20001
	rejects timer/kernel 2
	rejects enable 1
	rejects pointer_size 4
	rejects stats/cpu0/sample_received 4
	refused 'not permitted' put /elsewhere session_dir
	echo 1 | refused 'Invalid argument' dd of=backtrace_depth bs=2 seek=1 conv=notrunc
	echo anything >dump
	not touch new
	not rm enable

	echo 131072 >buffer_watershed
	refused 'Invalid argument' cat buffer
	echo 0 >buffer_watershed
	echo 1 >timer/count
	refused 'Invalid argument' cat buffer
	echo 0 >timer/count

	exec 7<buffer
	refused busy put 4 backtrace_depth
	echo 1 >enable
	says 1 cat enable
	exec 7<&-
	says 0 cat enable
}
check control_files

plain_user() {
	mount_by_hand
	refused denied as_nobody cat buffer
	refused denied as_nobody cat stats/cpu0/times
	[ -z "$(find . -perm +022)" ]
	# Even past the permissions.
	chmod 666 buffer enable backtrace_depth
	refused 'not permitted' as_nobody cat buffer
	echo 5 | refused 'not permitted' as_nobody dd of=backtrace_depth
	echo 0 | refused 'not permitted' as_nobody dd of=enable
	says 0 cat backtrace_depth
}
check plain_user

odd_readers() {
	mount_by_hand
	echo 8 >backtrace_depth
	reader odd
	echo 8192 >buffer_size
	echo 1024 >buffer_watershed
	echo 512 >cpu_buffer_size
	reader late
}
check odd_readers

# The buffer is open and full, and nobody reads it.
files_are_let_go() {
	mount_by_hand
	echo 8192 >buffer_size
	echo 1024 >buffer_watershed
	echo 512 >cpu_buffer_size
	exec 7<buffer
	echo 1 >enable
	mkdir /tmp/disk
	for seconds in 1.5 0.2; do
		mount -t tmpfs disk /tmp/disk
		cp /opt/bin/thirds /tmp/disk
		/tmp/disk/thirds "$seconds" 7<&-
		eventually umount /tmp/disk
	done
	exec 7<&-
}
check files_are_let_go

blocking_reader() {
	mount_by_hand
	background dd if=buffer of=/tmp/stream bs=64k
	eventually says "$!" cat holder
	echo 1 >enable
	spin 10000000
	echo 1 >dump
	eventually grep -q /opt/bin/spin /tmp/stream
	end "$!"
	[ "$(cat holder enable | xargs)" = "0 0" ]
}
check blocking_reader
