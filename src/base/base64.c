#include "base/base64.h"

void base64_write(struct writer *out, const void *data, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	const unsigned char *bytes = data;

	for (size_t at = 0; at < size; at += 3) {
		size_t count = MIN(size - at, 3);
		char group[4] = { '=', '=', '=', '=' };
		uint32_t bits = 0;

		for (size_t i = 0; i < count; i++)
			bits |= (uint32_t)bytes[at + i] << (16 - 8 * i);
		for (size_t i = 0; i <= count; i++)
			group[i] = digits[bits >> (18 - 6 * i) & 0x3f];
		writer_bytes(out, group, sizeof(group));
	}
}
