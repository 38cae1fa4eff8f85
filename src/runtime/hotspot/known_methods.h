/*
 * The names of methods that have been read before. A name takes seven reads of the JVM's memory,
 * and each new place in compiled code needs those of all the methods inlined there.
 *
 * A method's address can go to another once its class is unloaded or redefined. Compiled code keeps
 * alive the methods that it names, so an entry serves only the code that it was read for. Other
 * code cannot vouch for it, since freed code looks alive while new code is being put in its place.
 */
#pragma once

#include "base/intern.h"
#include "base/table.h"
#include "base/writer.h"
#include "runtime/hotspot/vmstructs.h"

struct known_methods {
	struct table entries;
	struct intern names;
	size_t bytes;
};

void known_methods_init(struct known_methods *known);
void known_methods_deinit(struct known_methods *known);

/*
 * Writes the name of a method that the compiled code of `record` names, as hotspot_write_name()
 * does. False if it cannot be read. Afterwards, the caller must check that the code is still there.
 * `start_line` must be NULL in every call or in none.
 */
bool known_methods_write_name(struct known_methods *known, struct jvm_reader *reader,
			      const struct hotspot_structs *structs,
			      const struct hotspot_record *record, uint64_t method,
			      struct writer *out, uint32_t *start_line);
