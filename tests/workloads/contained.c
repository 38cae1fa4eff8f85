/*
 * contained [MS]: main calls into a library, which computes in a function that the build names.
 * With -DWORK=NAME this is that library.
 */
#include "workload.h"

void enter(double ms);

#ifdef WORK

FRAME static void WORK(double ms)
{
	BURN_MS(ms);
}

void enter(double ms)
{
	WORK(ms);
	KEEP_FRAME();
}

#else

int main(int argc, char **argv)
{
	enter(argument(argc, argv, 1, 1000));
	return 0;
}

#endif
