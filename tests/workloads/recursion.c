/* recursion MS DEPTH: computes in bottom, under DEPTH frames of recurse. */
#include "workload.h"

FRAME static void bottom(double ms)
{
	BURN_MS(ms);
}

FRAME static void recurse(int depth, double ms)
{
	if (depth > 1)
		recurse(depth - 1, ms);
	else
		bottom(ms);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	recurse((int)argument(argc, argv, 2, 100), argument(argc, argv, 1, 1000));
	return 0;
}
