/* indirect_calls N: calls a leaf through a pointer, and one of libc's through the PLT, N times. */
#include "workload.h"

FRAME static int leaf(int value)
{
	return value + 1;
}

static int (*volatile pointer)(int) = leaf;

FRAME static int call_often(long count)
{
	int value = 0;

	while (count--)
		value = abs(pointer(value));
	return value;
}

int main(int argc, char **argv)
{
	return call_often((long)argument(argc, argv, 1, 1000)) == 0;
}
