/* A fast hash for in-memory tables. It is not cryptographic, and it is never stored. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Folds a 128-bit product, so that every input bit reaches every output bit. */
static inline uint64_t hash_mix(uint64_t a, uint64_t b)
{
	__uint128_t product = (__uint128_t)(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xd1b54a32d192ed03);

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_load(const unsigned char *bytes, size_t size)
{
	uint64_t word = 0;

	memcpy(&word, bytes, size);
	return word;
}

static inline uint64_t hash_bytes(const void *data, size_t size)
{
	const unsigned char *bytes = data;
	uint64_t hash = size * 0x2545f4914f6cdd1d;

	if (size >= 16) {
		const unsigned char *last = bytes + size - 16;

		for (; bytes < last; bytes += 16)
			hash = hash_mix(hash_load(bytes, 8) ^ hash, hash_load(bytes + 8, 8));
		return hash_mix(hash_load(last, 8) ^ hash, hash_load(last + 8, 8));
	}
	if (size >= 8)
		return hash_mix(hash_load(bytes, 8) ^ hash, hash_load(bytes + size - 8, 8));
	if (size >= 4)
		return hash_mix(hash_load(bytes, 4) ^ hash, hash_load(bytes + size - 4, 4));
	if (size)
		return hash_mix(hash, bytes[0] | bytes[size / 2] << 8 | bytes[size - 1] << 16);
	return 0;
}
