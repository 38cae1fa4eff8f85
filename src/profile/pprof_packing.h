/*
 * How the agent's pprof files hold the addresses of nameless frames. This is a stored format.
 *
 * In ordinary pprof each address takes a location and usually a sample, which doubles the file of a
 * stripped program. A packed file has the samples and locations that it would have without
 * addresses, so all of a file's nameless code is one location. Five more fields of the message then
 * split each sample that has such locations into "parts", each with its own addresses.
 *
 * Each field is a stream of varints. Numbers of one kind are kept together because they compress
 * better that way. They are taken from the streams in this order, going through the samples:
 *
 *  1. For each nameless location that no earlier stack had, from the root: its number of functions
 *     less one, and how many low bits are zero in all their starts (FUNCTIONS). For each function,
 *     in order: its start less the previous one's, without those bits, and its number of addresses
 *     less one (FUNCTIONS); then each address less the one before it, or the start (ADDRESSES).
 *  2. Twice the number of parts after the first, plus one if their values are listed (VALUES).
 *  3. For each part:
 *     - Its values (VALUES), unless it is the last, which has what remains. If they are not listed,
 *       there is only the first, and the others are in the sample's proportion to that.
 *     - Unless it is the first, how many nameless frames at the leaf's end differ from the
 *       previous part's, less one (CHOICES).
 *     - Each of those frames, or all in the first part, from the root. A call mostly leads where it
 *       led last time, so the "guess" is the address that last followed the nameless frame above
 *       (or stood first), if it is of this location. With a guess in the right function: one, plus
 *       how many of that function's addresses to step on, wrapping around (CHOICES). With another
 *       guess: 0 (CHOICES). After that 0, or with no guess: the function's index (CALLEES), and
 *       the address's index in it if it has several (CHOICES).
 */
#pragma once

/*
 * An address can take one byte of the file and fifty of memory. A profile with more is not packed.
 */
#define PACKED_MAX_ADDRESSES (1 << 20)

/* The fields' numbers run on from PPROF_PACKED_STREAMS. */
enum packed_stream {
	PACKED_FUNCTIONS,
	PACKED_ADDRESSES,
	PACKED_VALUES,
	PACKED_CHOICES,
	PACKED_CALLEES,
	PACKED_STREAM_COUNT
};

/* A part's share of the sample's value `total`, where the first values are `count` of `counted`. */
static inline double packed_share(double total, double count, double counted)
{
	return total / counted * count;
}
