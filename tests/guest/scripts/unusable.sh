# shellcheck shell=dash disable=SC2154
# Why a backend cannot be used. Lockdown lasts until the guest ends, so this script comes last.

unusable_because() {
	local reason=$1
	shift
	"$@" opctl --list-backends | grep "^oprofilefs *unusable.*$reason"
	refused "$reason" "$@" opctl --backend=oprofilefs --start
	module_is_gone
}

reasons() {
	confine no-perf opctl --list-backends | grep '^perf *unusable.*seccomp'
	as_nobody opctl --list-backends | grep '^oprofilefs *unusable.*root'
	opctl --list-backends --format=json >"$OUT.json"
	unusable_because seccomp confine no-modules

	mv /lib/modules /lib/elsewhere
	unusable_because "no opkit.ko is built for this kernel" env
	mkdir -p /tmp/tree/control /tmp/tree/module
	cp /opt/bin/opctl /tmp/tree/control
	cp /lib/elsewhere/*/extra/opkit.ko /tmp/tree/module
	/tmp/tree/control/opctl --backend=oprofilefs --init
	opctl --deinit
	mv /lib/elsewhere /lib/modules

	echo integrity >/sys/kernel/security/lockdown
	unusable_because "unsigned, which the kernel's lockdown forbids" env
}
check reasons
