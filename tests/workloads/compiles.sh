#!/bin/sh
# Many short-lived processes: compiles.sh [COUNT] compiles a small file COUNT times (200).
set -e
for _ in $(seq "${1:-200}"); do
	gcc -O2 -c "$(dirname "$0")/thirds.c" -o /dev/null
done
