/* spin [MS]: main calls a, which calls b, which computes. */
#include "workload.h"

FRAME static void b(double ms)
{
	BURN_MS(ms);
}

FRAME static void a(double ms)
{
	b(ms);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	a(argument(argc, argv, 1, 1000));
	return 0;
}
