/* names_calls [MS]: reads the clock through the vDSO, and calls libc through the PLT. */
#include <string.h>

#include "workload.h"

static volatile size_t sink;

FRAME static void read_clock(void)
{
	struct timespec now;

	for (int i = 0; i < 5000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME static void call_libc(const char *volatile text)
{
	for (int i = 0; i < 50000; i++)
		sink = strlen(text);
#ifdef __x86_64__
	/* A stub is one jump, which some CPUs never interrupt unless the call to it was slow. */
	static size_t (*stub)(const char *text);

	__asm__("lea strlen@PLT(%%rip), %0" : "=r"(stub));
	for (int i = 0; i < 200; i++) {
		__asm__ volatile("clflush %0; mfence" : "+m"(stub));
		sink = stub(text);
	}
#elif defined(__i386__)
	/* The same. The stub's address is read from a call, and it needs the GOT's in ebx. */
	const char *got;
	static const char *stub;
	int distance;

	__asm__("call 1f; 1: pop %0; add $_GLOBAL_OFFSET_TABLE_ + (. - 1b), %0" : "=r"(got));
	__asm__("call 1f; call strlen@PLT; 1: pop %0" : "=r"(stub));
	memcpy(&distance, stub + 1, sizeof(distance));
	stub += 5 + distance;
	for (int i = 0; i < 200; i++)
		__asm__ volatile("clflush (%0); mfence; push %1; call *(%0); add $4, %%esp"
				 :
				 : "S"(&stub), "D"(text), "b"(got)
				 : "eax", "ecx", "edx", "cc", "memory");
#endif
}

int main(int argc, char **argv)
{
	FOR_MS(argument(argc, argv, 1, 1000))
	{
		read_clock();
		call_libc("");
	}
	return 0;
}
