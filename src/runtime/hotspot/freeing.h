/* Finds the counts that tell when a JVM may have unloaded a class or freed compiled code. */
#pragma once

#include "runtime/hotspot/vmstructs.h"

/*
 * Sets the attachment's `reuse`, with its first reading. The answer is "not yet" while the JVM has
 * yet to make a count that is needed.
 */
enum attach_result hotspot_watch_freeing(struct jvm_reader *reader,
					 const struct hotspot_structs *structs,
					 struct runtime_attachment *attachment);
