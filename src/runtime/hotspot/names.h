/* From a record of HotSpot's walker to the frames that its ID reads as. */
#pragma once

#include "runtime/hotspot/stub_names.h"
#include "runtime/name_cache.h"
#include "runtime/row.h"

/* An attachment's state. */
struct hotspot_jvm {
	struct hotspot_structs structs;
	bool has_final_structs;
	struct name_cache known;
	struct stub_names stubs;
};

void hotspot_learn(struct runtime_attachment *attachment, const struct runtime_record *header,
		   size_t size, struct name_feed *feed);
void hotspot_name_frame(struct name_store *names, uint64_t id, uint64_t second,
			struct frames *frames);
