/*
 * A retpoline is an indirect jump on x86-64 that the CPU cannot predict:
 *
 *	start:	 call landing
 *	trap:	 pause; lfence; jmp trap
 *	landing: mov %target, (%rsp)
 *		 ret
 *
 * Its call pushes a word that few tables tell of. That word then holds the start of the target,
 * which would pass for a return address in whichever function lies before the target.
 */
#pragma once

#include "unwind/draft.h"

#define RETPOLINE_TRAP "\xf3\x90\x0f\xae\xe8\xeb\xf9"

/* Replaces the rules of the retpoline that has RETPOLINE_TRAP at `trap`. */
void retpoline_fill(struct draft *draft, uint64_t trap);
