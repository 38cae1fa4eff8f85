/*
 * The libraries' unwind tables. Nothing throws or cancels a thread, and our own code is built
 * without them, so they would not give a debugger a whole stack either.
 */
SECTIONS {
	/DISCARD/ : { EXCLUDE_FILE(*crt*.o) *(.eh_frame) }
} INSERT AFTER .text;
