/* Reads the package, name and file of a Perl frame. */
#pragma once

#include "runtime/perl/state.h"

#define PERL_PAGE_SIZE 4096

/* The start of every scalar, sub, glob and hash. */
struct perl_head {
	__u64 body;
	__u32 references;
	__u32 flags;
	__u64 value;
};

/* A hash key is a 32-bit hash, a 32-bit length, the text, a NUL and a byte of flags. */
WALK_INLINE __u32 perl_key_length(const struct runtime_call *call, __u64 key)
{
	return runtime_read_word(call, key) >> 32;
}

WALK_INLINE void perl_read_key(const struct runtime_call *call, enum function_part part, __u64 key)
{
	function_read_text(call, part, key + 8, key ? (__u64)perl_key_length(call, key) + 2 : 0);
}

/* The key that names a package, or 0. */
WALK_INLINE __u64 perl_package_key(const struct runtime_call *call, __u64 package)
{
	struct perl_state *perl = perl_state_of(call);
	const struct perl_layout *layout = perl_layout_of(call);
	struct perl_head head;
	__u64 aux;

	if (!runtime_read(call, &head, sizeof(head), package) || !(head.flags & PERL_SVf_OOK))
		return 0;
	aux = head.body + layout->hash_aux;
	if (!layout->hash_aux)
		aux = head.value + (runtime_read_word(call, head.body + layout->hash_max) + 1) * 8;
	perl_read_object(call, aux, layout->aux_name_count + 4);
	/* A package with aliases has a list of names. */
	if (PERL_FIELD(__u32, perl->object, layout->aux_name_count))
		return runtime_read_word(call, perl->object[0]);
	return perl->object[0];
}

/* Sets the owner and the name, from the sub's body in `object`. */
WALK_INLINE void perl_read_sub_name(const struct runtime_call *call)
{
	struct perl_state *perl = perl_state_of(call);
	const struct perl_layout *layout = perl_layout_of(call);
	__u64 name = PERL_FIELD(__u64, perl->object, layout->sub_glob);
	__u64 package = PERL_FIELD(__u64, perl->object, layout->sub_package);

	/* Most subs in `main`, and all lexical ones, have a name of their own and no glob. */
	if (!(PERL_FIELD(__u32, perl->object, layout->sub_flags) & PERL_CVf_NAMED)) {
		perl_read_object(call, runtime_read_word(call, name), layout->glob_package + 8);
		name = PERL_FIELD(__u64, perl->object, layout->glob_name);
		package = PERL_FIELD(__u64, perl->object, layout->glob_package);
	}
	perl_read_key(call, FUNCTION_NAME, name);
	if (package != perl->package)
		perl_read_key(call, FUNCTION_OWNER, perl_package_key(call, package));
	perl->package = package;
}

/* Adds the bytes of a word of the file's text, up to the first NUL, to the text's size. */
WALK_INLINE long perl_measure_word(__u32 index, struct function_scratch **function)
{
	struct function_record *record = &(*function)->record;
	const __u64 word = RUNTIME_FIELD(__u64, record->bytes[FUNCTION_FILE], (__u64)index * 8,
					 FUNCTION_TEXT_SIZE);
	const __u64 ones = 0x0101010101010101, zeros = (word - ones) & ~word & ones << 7;

	/* The bytes below the lowest mark, added up. With no mark, that is all eight. */
	record->texts[FUNCTION_FILE].size += (((zeros - 1) & ~zeros) >> 7 & ones) * ones >> 56;
	return zeros != 0;
}

/* Sets the file, from a C string. */
RUNTIME_SHARED(perl_read_path, (address), __u64 address)
{
	struct function_scratch *function = &perl_state_of(call)->function;
	struct function_text *text = &function->record.texts[FUNCTION_FILE];
	__u8 *bytes = function->record.bytes[FUNCTION_FILE];
	__u64 in_page = PERL_PAGE_SIZE - address % PERL_PAGE_SIZE;

	if (text->address == address)
		return 0;
	/* A read that fails leaves zeros, which end the text. */
	if (!runtime_read(call, bytes, FUNCTION_TEXT_SIZE, address) && in_page < FUNCTION_TEXT_SIZE)
		runtime_read(call, bytes, bounded_size(in_page, FUNCTION_TEXT_SIZE), address);
	function_set_text(function, FUNCTION_FILE, address, 0);
	repeat_up_to(FUNCTION_TEXT_SIZE / 8, perl_measure_word, &function);
	return 0;
}

/* The address of a statement's path, given its field for the file. */
WALK_INLINE __u64 perl_statement_path(const struct runtime_call *call, __u64 file)
{
	const struct perl_layout *layout = perl_layout_of(call);

	if (layout->threaded)
		return file;
	file = runtime_read_word(call, runtime_read_word(call, file) + layout->glob_name);
	return file + PERL_PATH_IN_KEY;
}
