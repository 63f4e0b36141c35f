#!/usr/bin/env bats
# DKMS builds the module from what `make install-dkms` gives it. No guest is needed.
# Packages: dkms
load ../lib/common

@test "DKMS builds opkit.ko" {
	need_root
	[[ $(uname -m) == x86_64 ]] || skip "the lab's kernel is for x86-64"
	kernel=$("$OPKIT_SOURCE/tests/guest/lab/fetch" 6.1)
	release=$(<"$kernel/release")
	make -s -C "$OPKIT_BUILD" install-dkms dkmsdir="$WORK/given"
	version=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' given/dkms.conf)
	mkdir sources tree
	mv given "sources/opkit-$version"

	dkms build "opkit/$version" -k "$release" --kernelsourcedir "$kernel/build" \
		--sourcetree "$WORK/sources" --dkmstree "$WORK/tree"
	contains "$(modinfo -F vermagic tree/opkit/*/"$release"/*/module/opkit.ko)" "$release "
}
