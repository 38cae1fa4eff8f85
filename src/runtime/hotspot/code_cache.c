#include "runtime/hotspot/code_cache.h"

#include "runtime/hotspot/codelets.h"

#define MAX_CODE_CACHE_SIZE (UINT64_C(1) << 32)

bool hotspot_is_ready(struct jvm_reader *reader, const struct hotspot_structs *structs)
{
	uint64_t queue = jvm_read_word(reader, structs->interpreter);
	uint32_t end = jvm_read_uint(reader, queue + structs->queue_end, 4);
	uint32_t limit = jvm_read_uint(reader, queue + structs->queue_limit, 4);

	if (reader->failed || !end)
		return false;
	/* Later versions give back what the interpreter left of its buffer, once it is done. */
	if (structs->major > 8)
		return end == limit;
	return jvm_read_word(reader, structs->later_stub);
}

size_t hotspot_list_heaps(struct jvm_reader *reader, const struct hotspot_structs *structs,
			  uint64_t heaps[HOTSPOT_MAX_HEAPS])
{
	uint64_t list = structs->heaps, count = 1;

	if (structs->major > 8) {
		uint64_t array = jvm_read_word(reader, structs->heaps);

		count = jvm_read_uint(reader, array + structs->array_length, 4);
		list = jvm_read_word(reader, array + structs->array_items);
	}
	if (!count || count > HOTSPOT_MAX_HEAPS)
		return 0;
	jvm_read(reader, list, heaps, count * sizeof(*heaps));
	return count;
}

static bool read_heaps(struct jvm_reader *reader, const struct hotspot_structs *structs,
		       struct runtime_attachment *attachment)
{
	struct hotspot_process *jvm = RUNTIME_OWN(struct hotspot_process, &attachment->process);
	uint64_t heaps[HOTSPOT_MAX_HEAPS], end = 0;
	const size_t count = hotspot_list_heaps(reader, structs, heaps);

	if (!count)
		return false;
	for (size_t i = 0; i < HOTSPOT_MAX_HEAPS; i++)
		jvm->heaps[i].start = INT64_MAX;
	for (size_t i = 0; i < count; i++) {
		uint64_t heap = heaps[i];
		uint64_t memory = heap + structs->heap_memory;
		const struct hotspot_heap found = {
			jvm_read_word(reader, memory + structs->space_start),
			jvm_read_word(reader,
				      heap + structs->heap_segment_map + structs->space_start),
		};
		size_t at = i;

		for (; at && jvm->heaps[at - 1].start > found.start; at--)
			jvm->heaps[at] = jvm->heaps[at - 1];
		jvm->heaps[at] = found;
		end = MAX(end, jvm_read_word(reader, memory + structs->space_end));
		jvm->layout.segment_shift =
			jvm_read_uint(reader, heap + structs->heap_segment_shift, 4);
	}
	/* The heaps are parts of one reservation. */
	attachment->process.base = jvm->heaps[0].start;
	jvm->code_size = end - attachment->process.base;
	return !reader->failed && attachment->process.base < end && end < INT64_MAX &&
	       jvm->code_size <= MAX_CODE_CACHE_SIZE &&
	       code_claims_add(&attachment->claims, 0, attachment->process.base, end);
}

const char *hotspot_read_code_cache(struct jvm_reader *reader,
				    const struct hotspot_structs *structs,
				    struct runtime_attachment *attachment)
{
	struct hotspot_process *jvm = RUNTIME_OWN(struct hotspot_process, &attachment->process);
	const struct hotspot_build *build = RUNTIME_OWN(struct hotspot_build, &attachment->build);

	jvm->layout = structs->walker;
	jvm->library = attachment->bias + build->text_start;
	jvm->library_size = build->text_size;
	jvm->call_stub_return = jvm_read_word(reader, structs->call_stub_return);
	if (!hotspot_read_interpreter(reader, structs, build->machine, jvm))
		return "its interpreter is not in the form of its version";
	if (!read_heaps(reader, structs, attachment))
		return "its code cache is not in the form of its version";
	return NULL;
}
