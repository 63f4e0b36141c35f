// Burns CPU for 400 ms in main.main > main.outer > main.inner, on a goroutine's small stack.
package main

import "syscall"

var sink uint64

//go:noinline
func inner() {
	for i := uint64(0); i < 1000000; i++ {
		sink = sink*31 + i
	}
}

//go:noinline
func outer() {
	inner()
	sink++
}

func main() {
	var usage syscall.Rusage
	for usage.Utime.Nano() < 400e6 {
		outer()
		if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
			return
		}
	}
}
