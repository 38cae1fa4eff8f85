/*
 * The names of the routines that HotSpot writes for itself, such as array copies and ciphers.
 * Hundreds of them share a few blobs, whose own names say nothing.
 */
#pragma once

#include "base/array.h"
#include "runtime/hotspot/vmstructs.h"

struct stub_routine {
	uint64_t start, end;
	uint64_t name; /* its address */
};

/* All zeros is one that has not been read yet. */
struct stub_names {
	bool was_searched;
	uint64_t list;	 /* the address of the JVM's variable, or 0 if it was not found */
	uint64_t newest; /* what that held when `routines` was read */
	ARRAY(struct stub_routine) routines;
};

void stub_names_deinit(struct stub_names *names);

/* The address of the name of the routine that holds `address`, or 0 if it is not known. */
uint64_t stub_names_find(struct stub_names *names, const struct runtime_attachment *attachment,
			 uint64_t address);
