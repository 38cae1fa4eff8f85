#include "runtime/v8/deoptimization.h"

#include "base/cursor.h"
#include "runtime/v8/function.h"
#include "runtime/v8/positions.h"

/* Indexes into the data. All but the first count from that of the inlined calls. */
enum {
	DATA_TRANSLATIONS = 0,
	DATA_EXITS_START = 1,
	DATA_EAGER_EXITS,
	DATA_LAZY_EXITS,
	DATA_ENTRIES,
};

enum {
	ENTRY_TRANSLATION = 1,
	ENTRY_RETURN,
	ENTRY_WORDS,
};

enum {
	WRAPPER_SHARED = 8,
	EXIT_SIZE = 4,
	MOST_CODE_PADDING = 8,
	SAFEPOINTS_HEADER_SIZE = 16,
	MAX_SAFEPOINTS = 1 << 16,
	MAX_TRANSLATION_STEPS = 1 << 16,
	/*
	 * The first two opcodes open a function's frame. They start with an offset and a literal.
	 */
	FRAME_OPCODES = 2,
};

/* A translation is a small program that rebuilds the interpreter's frames. */
static const struct opcode_set {
	uint16_t version;
	uint8_t first_begin;  /* two opcodes begin a translation */
	const char *operands; /* a digit for each opcode. The last opcode repeats the basis. */
} opcode_sets[] = {
	{ 1204, 12, "5333213432103311111111111111111101111121" },
	{ 1306, 14, "643321343331003311101111111111111111101111121" },
	{ 1406, 14, "643321343331003311101111111111111111101111121" },
};

bool v8_load_function(struct v8_heap *heap, const struct v8_code *code, int32_t literal,
		      struct v8_object *shared)
{
	const struct v8_layout *layout = heap->layout;
	const struct v8_object *data = &code->deoptimization;
	struct v8_object literals;
	uint64_t pointer = 0;

	if (literal < 0)
		pointer = v8_array_item(heap, data, layout->deoptimization_function);
	else if (v8_load(heap, v8_array_item(heap, data, layout->deoptimization_literals),
			 &literals))
		pointer = v8_array_item(heap, &literals, literal);
	return v8_load(heap, pointer, shared) &&
	       (shared->type != layout->types.shared_wrapper ||
		v8_load(heap, v8_word(shared, WRAPPER_SHARED), shared)) &&
	       shared->type == layout->types.shared;
}

static int64_t number_at(struct v8_heap *heap, const struct v8_code *code, uint32_t index)
{
	return v8_small_integer(v8_array_item(heap, &code->deoptimization,
					      heap->layout->deoptimization_inlinings + index));
}

static int32_t entry_field(struct v8_heap *heap, const struct v8_code *code, uint32_t entry,
			   uint32_t field)
{
	return (int32_t)number_at(heap, code, DATA_ENTRIES + entry * ENTRY_WORDS + field);
}

bool v8_is_in_exits(struct v8_heap *heap, const struct v8_code *code)
{
	const int64_t start = number_at(heap, code, DATA_EXITS_START);

	return start > 0 && code->offset + 1 >= start;
}

int32_t v8_entry_of_exit(struct v8_heap *heap, const struct v8_code *code)
{
	const int64_t start = number_at(heap, code, DATA_EXITS_START);
	const int64_t eager = number_at(heap, code, DATA_EAGER_EXITS);
	const int64_t exits = eager + number_at(heap, code, DATA_LAZY_EXITS);
	const int64_t padding = code->size - start - exits * EXIT_SIZE;
	const int64_t offset = code->offset + 1 - start, entry = offset / EXIT_SIZE;

	if (padding < 0 || padding >= MOST_CODE_PADDING || offset % EXIT_SIZE || entry < eager ||
	    entry >= exits)
		return -1;
	return (int32_t)entry;
}

/* A call in Maglev's code. */
struct safepoint {
	int64_t returns_to; /* an offset */
	int32_t entry;
};

/*
 * Finds the row that has either field of `wanted`, and fills in the other. The table follows the
 * instructions, and its header gives the sizes of a row's fields.
 */
static bool find_safepoint(struct v8_heap *heap, const struct v8_code *code,
			   struct safepoint *wanted)
{
	const size_t first = heap->layout->version >= 1306;
	const uint64_t table = code->start + code->size;
	uint32_t header[SAFEPOINTS_HEADER_SIZE / 4];
	size_t pc_size, entry_size, row_size, size;
	AUTO_FREE void *rows = NULL;
	struct cursor in;

	if (!v8_read(heap, table, header, sizeof(header)) || header[first] > MAX_SAFEPOINTS ||
	    !(header[first + 1] & 1))
		return false;
	pc_size = header[first + 1] >> 4 & 7;
	entry_size = header[first + 1] >> 7 & 7;
	row_size = 2 * pc_size + entry_size + 1 + (header[first + 1] >> 1 & 7);
	size = header[first] * row_size;
	rows = xmalloc(size + 1);
	if (!v8_read(heap, table + sizeof(header), rows, size))
		return false;
	for (in = cursor_over(rows, size); cursor_left(&in);) {
		struct cursor row = cursor_slice(&in, row_size);
		struct safepoint found;

		found.returns_to = (int64_t)cursor_uint(&row, pc_size);
		found.entry = (int32_t)(cursor_uint(&row, entry_size) - 1);
		if (found.entry >= 0 &&
		    (found.returns_to == wanted->returns_to || found.entry == wanted->entry)) {
			*wanted = found;
			return true;
		}
	}
	return false;
}

int64_t v8_entry_return(struct v8_heap *heap, const struct v8_code *code, int32_t entry)
{
	struct safepoint safepoint = { -1, entry };

	if (!code->is_maglev)
		return entry_field(heap, code, entry, ENTRY_RETURN);
	return find_safepoint(heap, code, &safepoint) ? safepoint.returns_to : 0;
}

int32_t v8_entry_of_call(struct v8_heap *heap, const struct v8_code *code, int64_t returns_to)
{
	struct safepoint safepoint = { returns_to, -1 };

	find_safepoint(heap, code, &safepoint);
	return safepoint.entry;
}

/* To save room, a translation may repeat runs of an earlier one, its basis, step for step. */
struct translation {
	const struct opcode_set *set;
	struct cursor own, basis;
	uint64_t repeats; /* of the run in progress */
};

struct step {
	uint8_t opcode;
	uint64_t operands[3]; /* the first few */
};

static struct step read_step(const struct opcode_set *set, struct cursor *in)
{
	const size_t count = strlen(set->operands);
	struct step step = { cursor_u8(in), { 0 } };

	/* A byte beyond the opcodes is the last opcode and its operand in one. */
	if (step.opcode >= count)
		return (struct step){ count - 1, { step.opcode - count } };
	for (size_t i = 0; i < (size_t)(set->operands[step.opcode] - '0'); i++) {
		uint64_t operand = cursor_uleb(in);

		if (i < ARRAY_SIZE(step.operands))
			step.operands[i] = operand;
	}
	return step;
}

static struct step next_step(struct translation *translation)
{
	const struct step of_basis = read_step(translation->set, &translation->basis);
	struct step step;

	if (!translation->repeats) {
		step = read_step(translation->set, &translation->own);
		if (step.opcode != strlen(translation->set->operands) - 1)
			return step;
		translation->repeats = step.operands[0];
	}
	translation->repeats--;
	if (translation->basis.failed)
		cursor_fail(&translation->own);
	return of_basis;
}

/* The sign is the lowest bit. */
static int32_t signed_operand(uint64_t operand)
{
	const int32_t magnitude = operand >> 1 & INT32_MAX;

	return operand & 1 ? -magnitude : magnitude;
}

/* Returns how many frames the translation has, counting those of built-ins; or 0. */
static int32_t begin(struct translation *translation, const struct writer *bytes, int32_t start)
{
	struct step step;

	translation->own = translation->basis = cursor_over(bytes->data, bytes->len);
	cursor_seek(&translation->own, start);
	step = read_step(translation->set, &translation->own);
	cursor_seek(&translation->basis, start - step.operands[0]);
	read_step(translation->set, &translation->basis);
	return (unsigned)step.opcode - translation->set->first_begin < 2
		       ? signed_operand(step.operands[2])
		       : 0;
}

static bool add_frame(struct v8_heap *heap, const struct v8_code *code, const struct step *step,
		      v8_call_list *calls)
{
	struct v8_call call = { .position = -1 };
	struct v8_object bytecode;

	if (!v8_load_function(heap, code, signed_operand(step->operands[1]), &call.shared))
		return false;
	if (v8_function_bytecode(heap, &call.shared, &bytecode))
		call.position =
			v8_bytecode_position(heap, &bytecode, signed_operand(step->operands[0]));
	array_push(calls, call);
	memmove(calls->items + 1, calls->items, (calls->len - 1) * sizeof(call));
	calls->items[0] = call;
	return true;
}

bool v8_code_runs(struct v8_heap *heap, const struct v8_code *code, const struct v8_object *shared)
{
	struct v8_object of_code, of_function;

	if (code->kind == V8_CODE_OPTIMIZED)
		return v8_load_function(heap, code, -1, &of_code) &&
		       of_code.address == shared->address;
	return code->kind == V8_CODE_BASELINE &&
	       v8_load_bytecode(heap, v8_word(&code->object, heap->layout->code_deoptimization),
				&of_code) &&
	       v8_function_bytecode(heap, shared, &of_function) &&
	       of_code.address == of_function.address;
}

bool v8_entry_calls(struct v8_heap *heap, const struct v8_code *code, int32_t entry,
		    v8_call_list *calls)
{
	AUTO(writer_deinit) struct writer bytes = { 0 };
	struct translation translation = { 0 };
	int32_t frames;

	for (size_t i = 0; i < ARRAY_SIZE(opcode_sets); i++) {
		if (opcode_sets[i].version == heap->layout->version)
			translation.set = &opcode_sets[i];
	}
	if (!translation.set ||
	    !v8_read_bytes(heap, v8_array_item(heap, &code->deoptimization, DATA_TRANSLATIONS),
			   &bytes))
		return false;
	frames = begin(&translation, &bytes, entry_field(heap, code, entry, ENTRY_TRANSLATION));
	if (frames < 0 || frames > V8_MAX_INLINING_DEPTH)
		return false;
	for (int i = 0; frames && i < MAX_TRANSLATION_STEPS; i++) {
		const struct step step = next_step(&translation);

		if (translation.own.failed ||
		    (step.opcode < FRAME_OPCODES && !add_frame(heap, code, &step, calls)))
			return false;
		/* The next two open the frames of built-in functions, such as forEach. */
		frames -= step.opcode < 2 * FRAME_OPCODES;
	}
	return !frames && calls->len &&
	       v8_code_runs(heap, code, &calls->items[calls->len - 1].shared);
}
