/*
 * The part of the kernel's BTF that our programs' relocations can refer to.
 *
 * libbpf copies the kernel's 100,000 types and searches all of them once for each struct that a
 * program reads, which is over a third of the cost of starting. One pass here leaves it a few
 * dozen.
 */
#pragma once

#include <bpf/btf.h>

#include "base/array.h"
#include "base/writer.h"

/*
 * A function or typedef whose ID in the kernel's own BTF is wanted. The ID stays 0 if it is not
 * found.
 */
struct kernel_name {
	char name[48];
	unsigned kind;
	uint32_t id;
};
typedef ARRAY(struct kernel_name) kernel_name_list;

/* Writes raw BTF. What it cannot understand, it passes on whole. `names` may be NULL. */
void kernel_types_trim(const void *kernel, size_t size, const struct btf *ours,
		       kernel_name_list *names, struct writer *out);
/* The same for the running kernel, into a file. Returns 0, or -1 with errno set. */
int kernel_types_save(const struct btf *ours, kernel_name_list *names, int fd);
