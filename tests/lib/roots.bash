# A throwaway root file system to install into: an overlay, in a mount namespace of its own. What is
# written there is in memory, and the checkout cannot be seen.

# new_root [DIR]: on top of DIR, or of this machine's root. $WORK is seen as /mnt.
new_root() {
	local mount=$WORK/.root

	mkdir -p "$mount"
	# shellcheck disable=SC2016 # for the inner shell
	background unshare --mount --propagation=private sh -ec '
		mount -t tmpfs layers "$1" && cd "$1" && mkdir upper work root
		mount -t overlay root -o "lowerdir=$2,upperdir=$1/upper,workdir=$1/work" root
		for dir in proc sys dev; do mount --rbind /$dir root/$dir; done
		mount -t tmpfs -o mode=755 run root/run
		mount -t tmpfs tmp root/tmp
		for dir in "$4" "$5"; do [ ! -d "root$dir" ] || mount -t tmpfs hidden "root$dir"; done
		mount --bind "$3" root/mnt
		cd root && pivot_root . . && umount -l . && cd /
		exec sleep 86400' sh "$mount" "${1:-/}" "$WORK" "$OPKIT_SOURCE" "$OPKIT_BUILD"
	ROOT_PID=$!
	eventually 20 grep -qx sleep "/proc/$ROOT_PID/comm"
}

# inside COMMAND...: as root, with nothing of this shell's environment.
inside() {
	nsenter --target "$ROOT_PID" --mount --wdns=/mnt env -i HOME=/root LC_ALL=C.UTF-8 \
		PATH=/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive "$@" 3>&-
}

# The pids of what runs in the root, besides the process that holds it open.
root_processes() {
	local namespace

	namespace=$(readlink "/proc/$ROOT_PID/ns/mnt") || return 0
	[[ $namespace != "$(readlink /proc/self/ns/mnt)" ]] || return 0
	find /proc/[0-9]*/ns/mnt -lname "mnt:?${namespace//[^0-9]/}?" 2>/dev/null |
		cut -d/ -f3 | grep -vx "$ROOT_PID" || true
}

teardown() {
	[[ -z ${ROOT_PID:-} ]] || root_processes | xargs -r kill -KILL || true
	common_teardown
}
