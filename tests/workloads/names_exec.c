/* names_exec MS [COMMAND...]: spins in HOT, and then becomes the command. */
#include <unistd.h>

#include "workload.h"

#ifndef HOT
#define HOT hot
#endif

FRAME static void HOT(double ms)
{
	BURN_MS(ms);
}

int main(int argc, char **argv)
{
	HOT(argument(argc, argv, 1, 1000));
	return argc > 2 ? execv(argv[2], argv + 2) : 0;
}
