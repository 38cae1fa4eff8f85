// cgo_stacks: Go calls C, which computes, and then calls back into Go, which grows its stack.
package main

/*
#include <time.h>

void goCallback(void);

__attribute__((noinline)) static void c_leaf(void)
{
	for (volatile int i = 0; i < 200000; i++)
		;
}

__attribute__((noinline)) static void c_middle(void)
{
	for (clock_t until = clock() + CLOCKS_PER_SEC / 5; clock() < until;)
		c_leaf();
	for (clock_t until = clock() + CLOCKS_PER_SEC / 5; clock() < until;)
		goCallback();
}
*/
import "C"

//go:noinline
func grow(depth int) int {
	var padding [1024]int
	if depth == 0 {
		return 0
	}
	padding[depth] = depth
	return grow(depth-1) + padding[depth/2]
}

//go:noinline
func goLeaf() (sum int) {
	for i := 0; i < 500000; i++ {
		sum += i * i
	}
	return sum
}

//export goCallback
func goCallback() {
	grow(8)
	goLeaf()
}

//go:noinline
func callC() {
	C.c_middle()
}

func main() {
	callC()
}
