// go_stacks: computes, reads the clock through the vDSO, and allocates on the system stack.
package main

import (
	"syscall"
	"time"
)

var kept [64][]byte

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func leaf() (sum int) {
	for i := 0; i < 500000; i++ {
		sum += i * i
	}
	return sum
}

//go:noinline
func compute() {
	leaf()
}

//go:noinline
func readClock() {
	for i := 0; i < 5000; i++ {
		time.Now()
	}
}

//go:noinline
func allocate() {
	for i := range kept {
		kept[i] = make([]byte, 40000)
	}
}

//go:noinline
func repeat(work func()) {
	for until := cpuTime() + 200*time.Millisecond; cpuTime() < until; {
		work()
	}
}

func main() {
	repeat(compute)
	repeat(readClock)
	repeat(allocate)
}
