/*
 * The field numbers of pprof's profile.proto, for its reader and its writer.
 *
 * Fields from 1000 up are bpfflame's own, and other readers skip them. They hold what the format
 * has no place for, so that a profile reads back as it was written.
 */
#pragma once

enum protobuf_wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

enum pprof_field {
	PPROF_SAMPLE_TYPE = 1,
	PPROF_SAMPLE = 2,
	PPROF_MAPPING = 3,
	PPROF_LOCATION = 4,
	PPROF_FUNCTION = 5,
	PPROF_STRING = 6,
	PPROF_TIME_NANOS = 9,
	PPROF_DURATION_NANOS = 10,
	PPROF_PERIOD_TYPE = 11,
	PPROF_PERIOD = 12,
	PPROF_COMMENT = 13,
	PPROF_DEFAULT_SAMPLE_TYPE = 14,
	PPROF_DOC_URL = 15,
	PPROF_PACKED_STREAMS = 1000, /* and the next four; see pprof_packing.h */

	PPROF_VALUE_TYPE_NAME = 1,
	PPROF_VALUE_TYPE_UNIT = 2,

	PPROF_SAMPLE_LOCATION = 1,
	PPROF_SAMPLE_VALUE = 2,
	PPROF_SAMPLE_LABEL = 3,
	PPROF_SAMPLE_UNGROUPED = 1000, /* its stack is whole: add no group frames */
	PPROF_SAMPLE_EXACT = 1001,     /* the values as doubles, where they were rounded */

	PPROF_LABEL_KEY = 1,
	PPROF_LABEL_STRING = 2,
	PPROF_LABEL_NUMBER = 3,
	PPROF_LABEL_UNIT = 4,

	PPROF_ID = 1, /* of a mapping, a location or a function */

	PPROF_MAPPING_START = 2,
	PPROF_MAPPING_LIMIT = 3,
	PPROF_MAPPING_OFFSET = 4,
	PPROF_MAPPING_FILE = 5,
	PPROF_MAPPING_BUILD_ID = 6,
	PPROF_MAPPING_HAS_FUNCTIONS = 7,
	PPROF_MAPPING_HAS_FILES = 8,
	PPROF_MAPPING_HAS_LINES = 9,
	PPROF_MAPPING_HAS_INLINES = 10,
	PPROF_MAPPING_BIAS = 1000, /* what was added to its link-time addresses, plus one */

	PPROF_LOCATION_MAPPING = 2,
	PPROF_LOCATION_ADDRESS = 3,
	PPROF_LOCATION_LINE = 4,

	PPROF_LINE_FUNCTION = 1,
	PPROF_LINE_NUMBER = 2,
	PPROF_LINE_KIND = 1000,	 /* enum frame_kind plus one */
	PPROF_LINE_FLAGS = 1001, /* enum frame_flag */
	PPROF_LINE_NAMELESS_START =
		1002, /* how far before the address a nameless function starts, plus one */
	PPROF_LINE_NAMELESS_ADDRESS = 1003, /* where it starts, if the location has no address */

	PPROF_FUNCTION_NAME = 2,
	PPROF_FUNCTION_SYSTEM_NAME = 3,
	PPROF_FUNCTION_FILE = 4,
	PPROF_FUNCTION_START_LINE = 5,
};

/* Inlined frames and packed addresses let a small message stand for a huge tree. This bounds it. */
#define PPROF_MAX_FRAMES_PER_BYTE 64

/* Comments that hold the run's details. pprof does not display one that starts with '#'. */
#define PPROF_NOTE_TARGET "#bpfflame target="
#define PPROF_NOTE_EVENT "#bpfflame event="
#define PPROF_NOTE_GROUP_BY "#bpfflame group-by="
#define PPROF_NOTE_FREQUENCY "#bpfflame frequency="
#define PPROF_NOTE_OWNER "#bpfflame owner=" /* USER ROOT PID START COMM; struct owner */
#define PPROF_NOTE_DIFFERENTIAL "#bpfflame differential"
