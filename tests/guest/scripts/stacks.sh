# shellcheck shell=dash disable=SC2154
# Unwinding and waits, on another architecture than the other tests'.

# Unwind tables take seconds to build here, so a first run asks for them and is set aside.
warm_up() {
	"$@" >/dev/null
	thirds 1 >/dev/null
	opctl --reset
}

awkward_stacks() {
	opctl --no-vmlinux --callgraph --rate=499 --start
	warm_up awkward vdso 100
	for frames in prologues linkage vdso realigned no_return signalled threads generated; do
		awkward $frames 200
	done
}
check awkward_stacks

waits() {
	opctl --no-vmlinux --waits --start
	warm_up waiter 10
	waiter 100 >"$OUT.truth"
}
check waits
