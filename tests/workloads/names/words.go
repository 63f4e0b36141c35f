// Sorts and counts made-up words: words [ROUNDS]
package main

import (
	"os"
	"sort"
	"strconv"
)

//go:noinline
func distinct(all []string) int {
	seen := map[string]int{}
	sort.Strings(all)
	for _, word := range all {
		seen[word]++
	}
	return len(seen)
}

func main() {
	rounds, total := 1, 0
	if len(os.Args) > 1 {
		rounds, _ = strconv.Atoi(os.Args[1])
	}
	for ; rounds > 0; rounds-- {
		var all []string
		for i := 0; i < 20000; i++ {
			all = append(all, strconv.Itoa(i*7919%5003))
		}
		total += distinct(all)
	}
	println(total)
}
