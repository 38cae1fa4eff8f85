//! Spins in a function that is inlined into a trait's method, which a generic function calls.
use std::hint::black_box;

trait Shape {
    fn area(&self) -> u64;
}

struct Grid(u64);

#[inline(always)]
fn count_cells(side: u64) -> u64 {
    let mut cells = side;
    let mut row = 0;
    while row < side {
        cells = cells * 31 ^ (cells >> 7) ^ row;
        row += 1;
    }
    cells
}

impl Shape for Grid {
    #[inline(never)]
    fn area(&self) -> u64 {
        count_cells(self.0)
    }
}

#[inline(never)]
fn total<S: Shape>(shape: &S, rounds: u64) -> u64 {
    let mut sum = 0;
    let mut round = 0;
    while round < rounds {
        sum ^= black_box(shape).area();
        round += 1;
    }
    sum
}

fn main() {
    black_box(total(&Grid(black_box(1_000_000)), black_box(200)));
}
