#include "elf/deflate.h"

#include <pthread.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/dynlib.h"

enum {
	ZLIB_MEMORY = 40 << 10
};

struct deflate_state {
	z_stream zlib;
	struct inflate_state *isal; /* in its place */
};

#if HAVE_ISAL

#include <isa-l/igzip_lib.h>

#define ISAL_MEMORY sizeof(struct inflate_state)

static struct {
	DYNLIB_POINTER(isal_inflate_init);
	DYNLIB_POINTER(isal_inflate);
	bool loaded;
} api;

static void load_isal(void)
{
	const struct dynlib_symbol symbols[] = { DYNLIB_SYMBOL(&api, isal_inflate_init),
						 DYNLIB_SYMBOL(&api, isal_inflate) };

	api.loaded = dynlib_load("libisal.so.2", symbols, ARRAY_SIZE(symbols), NULL) == 0;
}

static struct inflate_state *create_isal(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct inflate_state *state;

	pthread_once(&once, load_isal);
	if (!api.loaded)
		return NULL;
	state = xcalloc(1, sizeof(*state));
	api.isal_inflate_init(state);
	return state;
}

static bool unpack_by_isal(struct inflate_state *state, struct deflate_buffers *buffers)
{
	int status;

	state->next_in = buffers->in;
	state->avail_in = buffers->in_size;
	state->next_out = buffers->out;
	state->avail_out = buffers->out_size;
	status = api.isal_inflate(state);
	*buffers = (struct deflate_buffers){ state->next_in, state->next_out, state->avail_in,
					     state->avail_out };
	return status == ISAL_DECOMP_OK;
}

#else

#define ISAL_MEMORY 0
#define create_isal() NULL
#define unpack_by_isal(state, buffers) false

#endif

struct deflate_state *deflate_state_create(bool is_long)
{
	struct deflate_state *state = xcalloc(1, sizeof(*state));

	if (is_long)
		state->isal = create_isal();
	if (!state->isal && inflateInit2(&state->zlib, -MAX_WBITS) != Z_OK)
		alloc_fail();
	return state;
}

struct deflate_state *deflate_state_copy(struct deflate_state *from)
{
	struct deflate_state *state = xcalloc(1, sizeof(*state));

	if (from->isal)
		state->isal = xmemdup(from->isal, ISAL_MEMORY);
	else if (inflateCopy(&state->zlib, &from->zlib) != Z_OK)
		alloc_fail();
	return state;
}

void deflate_state_destroy(struct deflate_state *state)
{
	if (!state)
		return;
	if (!state->isal)
		inflateEnd(&state->zlib);
	free(state->isal);
	free(state);
}

size_t deflate_state_memory(const struct deflate_state *state)
{
	return state->isal ? ISAL_MEMORY : ZLIB_MEMORY;
}

bool deflate_unpack(struct deflate_state *state, struct deflate_buffers *buffers)
{
	z_stream *zlib = &state->zlib;
	int status;

	if (state->isal)
		return unpack_by_isal(state->isal, buffers);
	zlib->next_in = buffers->in;
	zlib->avail_in = buffers->in_size;
	zlib->next_out = buffers->out;
	zlib->avail_out = buffers->out_size;
	status = inflate(zlib, Z_NO_FLUSH);
	*buffers = (struct deflate_buffers){ zlib->next_in, zlib->next_out, zlib->avail_in,
					     zlib->avail_out };
	return status == Z_OK || status == Z_STREAM_END;
}
