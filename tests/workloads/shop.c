/*
 * shop [ORDERS] [slow]: the program in docs/symptoms.md. Each order leaks, and `slow` is a
 * regression.
 */
#include <string.h>

#include "workload.h"

enum {
	RECEIPT_SIZE = 32768,
	SCRATCH_SIZE = 4096,
	SCRATCH_BUFFERS = 500
};

FRAME static void fill(char *buffer, size_t size)
{
	memset(buffer, 1, size);
	KEEP_FRAME();
}

FRAME static void parse_order(void)
{
	for (int i = 0; i < SCRATCH_BUFFERS; i++) {
		char *buffer = malloc(SCRATCH_SIZE);

		fill(buffer, SCRATCH_SIZE);
		free(buffer);
	}
}

FRAME static void price_order(unsigned long rules)
{
	BURN(rules);
}

FRAME static void keep_receipt(void)
{
	fill(malloc(RECEIPT_SIZE), RECEIPT_SIZE);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	for (int orders = (int)argument(argc, argv, 1, 3000); orders; orders--) {
		parse_order();
		price_order(argc > 2 ? 600000 : 300000);
		keep_receipt();
	}
	return 0;
}
