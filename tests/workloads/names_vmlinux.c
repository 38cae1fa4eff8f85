/* Stands in for a debug vmlinux: it says that SIZE bytes, from OFFSET past _stext, are inlined. */
#ifndef OFFSET
#define OFFSET 16
#define SIZE 16
#endif

#define TEXT(value) #value
#define SKIP(bytes) __asm__ volatile(".skip " TEXT(bytes))

static inline __attribute__((always_inline)) void planted(void)
{
	SKIP(SIZE);
}

void text(void) __asm__("_stext");

void text(void)
{
	SKIP(OFFSET);
	planted();
}
