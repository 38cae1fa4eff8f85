/* Hints to the compiler, for code that the verifier must accept. They are harmless on the host. */
#pragma once

#define WALK_INLINE static inline __attribute__((always_inline))

/* Reads the memory again, even if its value seems to be known. */
#define FRESH(lvalue) (*(volatile __typeof__(lvalue) *)&(lvalue))
/* Keeps the compiler from moving or dropping a bounds check that the verifier needs. */
#define OPAQUE(variable) __asm__ volatile("" : "+r"(variable))

#ifdef __bpf__
#define NO_UNROLL _Pragma("nounroll")
#define SHARED_READ(word) (word)
#define SHARED_WRITE(word, value) ((word) = (value))
#else
#define NO_UNROLL
/* For a word that other threads, or BPF programs, may write at any moment. */
#define SHARED_READ(word) __atomic_load_n(&(word), __ATOMIC_RELAXED)
#define SHARED_WRITE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELAXED)
#endif

/*
 * Calls body(index, context) up to `count` times, until it returns 1. The verifier follows a plain
 * loop through every turn that it may take, but bpf_loop()'s body only two or three times.
 */
#if defined(__bpf__) && !LEGACY
#define repeat_up_to(count, body, context) bpf_loop(count, body, context, 0)
#else
#define repeat_up_to(count, body, context)                           \
	({                                                           \
		for (__u32 index_ = 0; index_ < (count); index_++) { \
			if (body(index_, context))                   \
				break;                               \
		}                                                    \
	})
#endif
