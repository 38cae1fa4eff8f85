/* Turns the frame in hand, and its function, into a word of the side stack. */
#pragma once

#include "runtime/php/state.h"

/* Reads a string's length and the start of its text together. False if that is not all of it. */
WALK_INLINE bool php_read_short_string(const struct runtime_call *call, __u64 address)
{
	struct php_string *string = &php_state_of(call)->string;

	_Static_assert(PHP_STRING_TEXT - PHP_STRING_LENGTH == sizeof(string->size), "adjacent");
	string->size = 0;
	if (!address || runtime_read(call, string, sizeof(*string), address + PHP_STRING_LENGTH))
		return FRESH(string->size) <= sizeof(string->start);
	/*
	 * The string may end its page. Or it is opcache's, in a page of shared memory that a new
	 * worker has not touched. User space then reads as much as a name can be, up to its NUL.
	 */
	if (!runtime_read(call, &string->size, sizeof(string->size), address + PHP_STRING_LENGTH))
		string->size = FUNCTION_TEXT_SIZE;
	return false;
}

/* Sets a part of the function from a zend_string, or empties it if `address` is 0. */
RUNTIME_SHARED(php_read_string, (part, address), __u64 part, __u64 address)
{
	struct php_state *php = php_state_of(call);
	struct function_record *record = &php->function.record;
	const __u64 text = address + PHP_STRING_TEXT;

	if (part >= FUNCTION_PARTS || php->strings[part] == address)
		return 0;
	php->strings[part] = address;
	if (!php_read_short_string(call, address))
		return function_read_text(call, part, text, FRESH(php->string.size));
	*(struct php_short_text *)record->bytes[part] = php->string.start;
	function_set_text(&php->function, part, text, FRESH(php->string.size));
	return 0;
}

WALK_INLINE bool php_is_own_instruction(const struct runtime_call *call, __u64 address)
{
	const struct php_layout *layout = php_layout_of(call);
	__u64 distance = address - PHP_FIELD(__u64, call, layout->function_instructions);
	__u64 count = PHP_FIELD(__u32, call, layout->function_length);

	return distance < count * PHP_INSTRUCTION_SIZE && distance % PHP_INSTRUCTION_SIZE == 0;
}

/*
 * The eval loop stores its instruction in the frame only before it calls something. Until the first
 * time, the frame holds what an earlier call left there.
 */
WALK_INLINE void php_read_line(const struct runtime_call *call)
{
	struct php_state *php = php_state_of(call);
	__u64 instruction = php->live_instruction;

	if (!php_is_own_instruction(call, instruction))
		instruction = php->frame.instruction;
	if (php_is_own_instruction(call, instruction))
		runtime_read(call, &php->line, sizeof(__u32), instruction + PHP_INSTRUCTION_LINE);
}

WALK_INLINE enum php_frame_kind php_kind_of(const struct runtime_call *call)
{
	__u8 type = PHP_FIELD(__u8, call, 0);

	if (type == PHP_ZEND_INTERNAL_FUNCTION)
		return PHP_FRAME_INTERNAL;
	if (type != PHP_ZEND_USER_FUNCTION && type != PHP_ZEND_EVAL_CODE)
		return PHP_FRAME_KINDS;
	if (PHP_FIELD(__u64, call, PHP_FUNCTION_NAME))
		return PHP_FRAME_FUNCTION;
	if (!php_state_of(call)->frame.caller)
		return PHP_FRAME_MAIN;
	return type == PHP_ZEND_EVAL_CODE ? PHP_FRAME_EVAL : PHP_FRAME_FILE;
}

WALK_INLINE __u64 php_function_word(const struct runtime_call *call)
{
	struct php_state *php = php_state_of(call);
	__u64 name = PHP_FIELD(__u64, call, PHP_FUNCTION_NAME);
	/* A file's top level has the class of the method that included it. */
	__u64 class = name ? PHP_FIELD(__u64, call, PHP_FUNCTION_CLASS) : 0;
	__u64 file = 0;

	if (class != php->class) {
		__u64 class_name = class ? runtime_read_word(call, class + PHP_CLASS_NAME) : 0;

		if (class && !class_name)
			return SIDE_UNREADABLE;
		php->class = class;
		php_read_string(call, FUNCTION_OWNER, class_name);
	}
	php_read_string(call, FUNCTION_NAME, PHP_FIELD(__u64, call, PHP_FUNCTION_NAME));
	php->line = php->function.record.start_line = 0;
	if (FRESH(php->kind) != PHP_FRAME_INTERNAL) {
		if (runtime_config(call)->lines)
			php_read_line(call);
		file = PHP_FIELD(__u64, call, php_layout_of(call)->function_file);
		php->function.record.start_line = PHP_FIELD(
			__s32, call, php_layout_of(call)->function_file + PHP_START_AFTER_FILE);
	}
	php_read_string(call, FUNCTION_FILE, file);
	return function_word(call, php->kind, php->line);
}
