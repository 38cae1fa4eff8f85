/*
 * Preloaded into a JVM. Its compiler threads pause at each small allocation, as when they lose
 * their CPU. One of those comes while new code lies over freed code, and still has its header.
 */
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define SMALL_SIZE 200
#define PAUSE_US 150

void *next_malloc(size_t size) __asm__("__libc_malloc");

void *malloc(size_t size)
{
	char thread[16] = "";

	if (size < SMALL_SIZE && prctl(PR_GET_NAME, thread) == 0 && strstr(thread, " Compiler"))
		usleep(PAUSE_US);
	return next_malloc(size);
}
