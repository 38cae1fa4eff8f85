/* Finds the counts that tell when a JVM may have unloaded a class or freed compiled code. */
#pragma once

#include "runtime/hotspot/vmstructs.h"

/* False while the JVM has yet to make a count that is needed. */
bool hotspot_can_watch_freeing(struct jvm_reader *reader, const struct hotspot_structs *structs,
			       const struct runtime_attachment *attachment);

/* Sets the attachment's `reuse`, with its first reading. False if that could not be read. */
bool hotspot_watch_freeing(struct jvm_reader *reader, const struct hotspot_structs *structs,
			   struct runtime_attachment *attachment);
