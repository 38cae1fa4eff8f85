#include "session/syscalls.h"

#include <stdio.h>

#include "base/macros.h"
#include "sample.h"

#include "syscall_names.h"

struct short_text syscall_name(uint32_t tag)
{
	static const char *const native[] = { NATIVE_SYSCALLS };
	static const char *const compat[] = { COMPAT_SYSCALLS };
	uint32_t number = tag & ~TAG_32_BIT_SYSCALL;
	const char *name = NULL;
	struct short_text result;

	if (number == tag && number < ARRAY_SIZE(native))
		name = native[number];
	else if (number != tag && number < ARRAY_SIZE(compat))
		name = compat[number];
	if (name)
		snprintf(result.text, sizeof(result.text), "%s", name);
	else
		snprintf(result.text, sizeof(result.text), "syscall_%u", number);
	return result;
}
