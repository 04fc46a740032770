// A Go program whose hot code is reached in the way that its argument names. The callers left and right take turns, and
// have frames of one size, so a stack that is read at the wrong moment shows the wrong one.
package main

import (
	"fmt"
	"os"
	"runtime"
	"time"
)

func mix(s uint64) uint64 { return s*6364136223846793005 + s>>7 } // MIX

//go:noinline
func work(s uint64) uint64 {
	for i := 0; i < 100000; i++ {
		s = mix(s) // CALL
	}
	return s
}

var (
	sum uint64
	pcs [32]uintptr
)

var turns = map[string][2]func(){
	"plain": {func() { sum = work(sum) }, func() { sum = work(sum + 1) }},
	// runtime.Callers works on the system stack, and so does the vDSO.
	"switch": {trace, clock},
	"grow": {func() { spawn(left, growLeft) }, func() { spawn(right, growRight) }},
}

//go:noinline
func trace() {
	for i := 0; i < 100; i++ {
		runtime.Callers(0, pcs[:])
	}
}

//go:noinline
func clock() {
	for i := 0; i < 1000; i++ {
		time.Now()
	}
}

// A new goroutine has a small stack, which morestack must then grow.
func spawn(side func(func()), f func()) {
	done := make(chan bool)
	go func() {
		side(f)
		done <- true
	}()
	<-done
}

//go:noinline
func descend(depth int) byte {
	var room [1000]byte
	if depth > 0 {
		room[depth] = descend(depth - 1)
	}
	return room[sum%1000]
}

func growLeft()  { descend(60) }
func growRight() { descend(60) }

//go:noinline
func left(f func()) { f() }

//go:noinline
func right(f func()) { f() }

func main() {
	fmt.Println("ready")
	for turn := turns[os.Args[1]]; ; {
		left(turn[0])
		right(turn[1])
	}
}
