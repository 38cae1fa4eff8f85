/*
 * The files that processes map as code. Each is opened as soon as it is heard of, since it may be
 * deleted or unmounted before a sample needs it, and is shared by all who map it.
 */
#pragma once

#include "base/array.h"
#include "base/table.h"
#include "elf/binary.h"
#include "process/locate.h"

struct file_identity {
	uint64_t device;
	uint64_t inode;
	uint64_t size;
	uint64_t modified_ns;
};

struct code_file {
	struct binary *binary;
	unsigned users; /* mappings */
	/* The rest is private. */
	bool is_elf;
	bool holds_fd;
	bool listed;
	uint64_t used_at;
	struct file_identity identity;
};

struct code_files {
	ARRAY(struct code_file *) all;
	struct table by_identity;
	struct table by_record; /* spares opening a file that is known */
	struct table roots;
	struct code_file *vdso[2]; /* by word size: ours, and the last 32-bit one */
	long spare_fds;
};

void code_files_init(struct code_files *files);
void code_files_deinit(struct code_files *files);

/* NULL for memory that holds no ELF image, such as a JIT's. Count a use in `users`. */
struct code_file *code_files_get(struct code_files *files, const struct code_range *range,
				 const struct mapper *mapper);
/* Retires the files that nobody has mapped for a while. */
void code_files_trim(struct code_files *files);
