# What the programs' --help says.

# options_listed <HELP: its long options, sorted.
options_listed() {
	sed -nE 's/^  (-.,|   ) (--[a-z0-9-]+).*/\2/p' | sort -u
}

options_of() {
	"$1" --help | options_listed
}
