# Writes OProfile's sample files, byte by byte.

# number BYTES VALUE...: little-endian.
number() {
	local value byte text=
	for value in "${@:2}"; do
		for ((byte = 0; byte < $1; byte++)); do
			printf -v text '%s\\x%02x' "$text" $((value >> 8 * byte & 255))
		done
	done
	printf '%b' "$text"
}

# sample_file PATH [KEY COUNT]...: under $SESSION, by $VERSION, $MTIME, $KERNEL and $ANONYMOUS.
sample_file() {
	local path=$SESSION/$1 nodes=$(($# / 2 + 1))
	mkdir -p "${path%/*}"
	shift
	{
		number 4 0x0a454144 "$VERSION" $((VERSION == 0x12 ? 79 : 67)) 0x3c 0 1000 "${KERNEL:-0}" 0
		number 8 0x409f400000000000 "${MTIME:-0}" 0 # 2000 MHz
		((VERSION == 0x13)) || number 8 0
		number 8 "${ANONYMOUS:-0}" 0
		((VERSION == 0x13)) || number 8 0
		number 4 128 "$nodes"
		head -c $((24 + 16)) /dev/zero
		while (($#)); do
			number 8 "$1" "$2"
			shift 2
		done
		head -c $(((128 - nodes) * 16 + 128 * 4)) /dev/zero
	} >"$path"
}
