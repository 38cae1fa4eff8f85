#include "runtime/perl/start_line.h"

#include <string.h>

#include "elf/symtab.h"
#include "runtime/function_names.h"
#include "runtime/perl/contract.h"

/* Every version has more types of op than this, and the statement's is among them. */
#define TYPES_SEARCHED 320

/* PL_opargs gives each type's class. The first in the statements' class is `nextstate`. */
uint32_t perl_find_statement_type(const struct elf_layout *file)
{
	uint32_t classes[TYPES_SEARCHED];
	uint64_t address;

	if (!elf_find_symbol(file, "PL_opargs", &address, NULL) ||
	    !elf_read_address(file, address, classes, sizeof(classes)))
		return PERL_NO_OP_TYPE;
	for (uint32_t type = 0; type < TYPES_SEARCHED; type++) {
		if ((classes[type] & PERL_OA_CLASS_MASK) == PERL_OA_COP)
			return type;
	}
	return PERL_NO_OP_TYPE;
}

static bool follow(const struct process_memory *memory, uint64_t *pointer, uint64_t offset)
{
	return process_memory_read(memory, *pointer + offset, pointer, sizeof(*pointer));
}

/*
 * A frame's file is that of its running statement. Template compilers write subs in which a `#line`
 * comment changes the file partway, and the first statement's line then means nothing in that file.
 */
static bool starts_in_another_file(struct runtime_attachment *attachment,
				   const struct function_record *record)
{
	const struct perl_layout *layout =
		&RUNTIME_OWN(struct perl_process, &attachment->build)->layout;
	const struct process_memory *memory = &attachment->memory;
	const size_t size = MIN(record->texts[FUNCTION_FILE].size, FUNCTION_TEXT_SIZE);
	uint64_t address = record->start_address;
	char path[FUNCTION_TEXT_SIZE];

	if (!follow(memory, &address, layout->statement_file))
		return false;
	if (!layout->threaded) {
		if (!follow(memory, &address, 0) || !follow(memory, &address, layout->glob_name))
			return false;
		address += PERL_PATH_IN_KEY;
	}
	return process_memory_read(memory, address, path, size) &&
	       memcmp(path, record->bytes[FUNCTION_FILE], size) != 0;
}

void perl_learn(struct runtime_attachment *attachment, const struct runtime_record *header,
		size_t size, struct name_feed *feed)
{
	struct function_record record;

	if (size < sizeof(record))
		return;
	memcpy(&record, header, sizeof(record));
	if (record.start_line && attachment && starts_in_another_file(attachment, &record))
		record.start_line = 0;
	function_learn(attachment, &record.header, sizeof(record), feed);
}
