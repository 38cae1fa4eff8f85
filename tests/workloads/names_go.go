// Spins in two levels of inlined calls, under a method that a generic function calls.
package main

import "os"

type grid struct{ side uint64 }

func mix(cells uint64) uint64 {
	return (cells*31 ^ cells>>7) * (cells | 3) // the innermost line
}

func step(cells uint64) uint64 {
	return mix(mix(cells)) // the call of mix
}

//go:noinline
func (g *grid) area() uint64 {
	cells := g.side
	for row := uint64(0); row < g.side; row++ {
		cells = step(cells) // the call of step
	}
	return cells
}

//go:noinline
func total[T ~uint64](g *grid, rounds T) (sum T) {
	for round := T(0); round < rounds; round++ {
		sum += T(g.area())
	}
	return sum
}

func main() {
	if total(&grid{1000000}, uint64(80)) == 1 {
		os.Exit(1)
	}
}
