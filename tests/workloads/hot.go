// Spends its time in an inlined function.
package main

import "fmt"

func step(value, i uint64) uint64 {
	return value*6364136223846793005 + i
}

//go:noinline
func hot(value uint64) uint64 {
	for i := uint64(0); i < 1000000; i++ {
		value = step(value, i)
	}
	return value
}

func main() {
	fmt.Println("ready")
	for value, n := uint64(1), 0; n < 100000; n++ {
		value = hot(value)
	}
}
