/* What a walker sends of a function whose names are plain bytes. function.h fills it. */
#pragma once

#include "runtime.h"

/* A longer owner or name loses its end, and a longer path its start. */
#define FUNCTION_TEXT_SIZE 512

enum function_part {
	FUNCTION_OWNER, /* its class or package */
	FUNCTION_NAME,
	FUNCTION_FILE,
	FUNCTION_PARTS
};

struct function_record {
	struct runtime_record header;
	__s32 start_line; /* 0 if unknown. A string that is run can be given a negative one. */
	__u32 padding;
	__u64 start_address; /* what that line was read from, for a runtime that checks it later */
	struct function_text {
		__u64 address;
		__u32 size;
		__u32 is_missing; /* its page was not in memory, so user space must read it */
	} texts[FUNCTION_PARTS];
	__u8 bytes[FUNCTION_PARTS][FUNCTION_TEXT_SIZE];
};
ASSERT_SIZE(struct function_record, 40 + FUNCTION_PARTS * (16 + FUNCTION_TEXT_SIZE));
