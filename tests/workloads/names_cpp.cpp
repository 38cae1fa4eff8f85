// Spins under C++ names of each kind: a namespace, a template, an operator, a file-local class.
#include <cstdlib>
#include <ctime>

static volatile unsigned long sink;

namespace shapes
{
namespace
{
struct Counter {
	__attribute__((always_inline)) void bump(int times)
	{
		for (int i = 0; i < times; i++)
			sink = sink + 1;
	}
};
} // namespace

template <typename T, int N> struct Grid {
	__attribute__((noinline)) T operator()(T seed, const char *label) const
	{
		Counter().bump(N);
		return seed + label[0];
	}
};

__attribute__((noinline)) void render(long milliseconds, const char *label)
{
	while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000))
		sink = Grid<long, 1000000>()(sink, label);
}
} // namespace shapes

int main(int argc, char **argv)
{
	shapes::render(argc > 1 ? atol(argv[1]) : 1000, argv[0]);
	return 0;
}
