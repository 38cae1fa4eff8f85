/* A library with a hot local function between exported ones. -DENTRY and -DHOT rename them. */
#include "workload.h"

#ifndef ENTRY
#define ENTRY library_entry
#endif
#ifndef HOT
#define HOT library_hot
#endif

FRAME void neighbour(void)
{
	KEEP_FRAME();
}

FRAME static void HOT(double ms)
{
	BURN_MS(ms);
}

FRAME void ENTRY(double ms)
{
	HOT(ms);
	KEEP_FRAME();
}

void run(double ms)
{
	ENTRY(ms);
	KEEP_FRAME();
}
