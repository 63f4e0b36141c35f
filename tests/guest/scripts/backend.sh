# shellcheck shell=dash disable=SC2154
# The oprofilefs backend, as an administrator uses it.

opt_in() {
	opctl --list-backends | grep '^oprofilefs *usable'
	opctl --no-vmlinux --start
	module_is_gone
}
check opt_in

second_user() {
	opctl --backend=oprofilefs --no-vmlinux --start
	holder="pid $(status_of pid), with session directory $OPKIT_SESSION_DIR"
	refused "$holder" opctl --session-dir=/tmp/second --backend=oprofilefs --no-vmlinux --start
	says "$holder" opctl --list-backends
	says "stays loaded" opctl --session-dir=/tmp/third --deinit
	gains_samples 1
}
check second_user

busy_module() {
	# Removing a directory that opctl made would itself unmount it in other namespaces.
	mkdir /dev/oprofile
	opctl --backend=oprofilefs --init
	background sh -c 'cd /dev/oprofile/stats && exec sleep 600'
	eventually says stats readlink "/proc/$!/cwd"
	refused "pid $! (sleep)" opctl --deinit
	end $!

	background unshare -m sleep 600
	eventually says sleep cat "/proc/$!/comm"
	refused "pid $! (sleep)" opctl --deinit
	end $!
	opctl --deinit
	rmdir /dev/oprofile
	module_is_gone
}
check busy_module

only_ours_is_removed() {
	insmod "/lib/modules/$(uname -r)/extra/opkit.ko"
	mkdir /dev/oprofile
	opctl --backend=oprofilefs --init
	says "did not load it" opctl --deinit
	rmdir /dev/oprofile
	rmmod opkit
}
check only_ours_is_removed
