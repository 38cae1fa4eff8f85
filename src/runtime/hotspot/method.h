/* A Java method's names and lines, read from the JVM's Method. */
#pragma once

#include "base/writer.h"
#include "runtime/hotspot/vmstructs.h"

struct hotspot_method {
	uint64_t bytecodes; /* their address */
	uint64_t end;	    /* of the tables that follow them */
	uint32_t bytecode_size;
	bool has_lines;
	uint64_t pool, holder;
	/* As the JVM has them: `java/util/Map$Entry`, in modified UTF-8. */
	struct writer class_name, name;
};

void hotspot_method_deinit(struct hotspot_method *method);

/* `method` starts as zeros. False if the address holds none. */
bool hotspot_read_method(struct jvm_reader *reader, const struct hotspot_structs *structs,
			 uint64_t address, struct hotspot_method *method);

/* What hotspot_fingerprint() gives in the walker. */
uint64_t hotspot_method_fingerprint(struct jvm_reader *reader,
				    const struct hotspot_structs *structs,
				    const struct hotspot_method *method, bool with_lines);

/* Writes `java.util.Map$Entry.getKey`, without the parts that differ from run to run. */
void hotspot_write_name(struct writer *out, const struct hotspot_method *method);
/* Writes nothing for a class that names no source file. */
void hotspot_write_source(struct writer *out, struct jvm_reader *reader,
			  const struct hotspot_structs *structs,
			  const struct hotspot_method *method);
/* A class file lacks the line of a declaration, so this is that of the first statement; or 0. */
uint32_t hotspot_start_line(const struct jvm_reader *reader, const struct hotspot_structs *structs,
			    const struct hotspot_method *method);
/* 0 if it has no lines. An index outside its bytecodes stands for its start. */
uint32_t hotspot_find_line(const struct jvm_reader *reader, const struct hotspot_structs *structs,
			   const struct hotspot_method *method, uint64_t bytecode);
