/* Copying and filling, a word at a time: kernels spend real time here. */
#include <stddef.h>
#include <stdint.h>

/* One load or store on a core with unaligned access, and bytes on any other. */
typedef uint32_t __attribute__((aligned(1), may_alias)) word_t;
typedef uint16_t __attribute__((aligned(1), may_alias)) half_t;

#ifdef __clang__
#define NO_UNROLL _Pragma("clang loop unroll(disable)")
#else
#define NO_UNROLL
#pragma GCC optimize("no-tree-loop-distribute-patterns") /* or the loops become calls to themselves */
#endif

/* Each piece is read before it is written, so `to` may also overlap from below. */
static inline __attribute__((always_inline)) void copy_upwards(uint8_t *to, const uint8_t *from, size_t bytes)
{
    NO_UNROLL
    for (; bytes >= 16; bytes -= 16, to += 16, from += 16) {
        const word_t *source = (const word_t *)from;
        word_t *target = (word_t *)to;
        const uint32_t a = source[0], b = source[1], c = source[2], d = source[3];
        target[0] = a, target[1] = b, target[2] = c, target[3] = d;
    }
    NO_UNROLL
    for (; bytes >= 4; bytes -= 4, to += 4, from += 4) {
        *(word_t *)to = *(const word_t *)from;
    }
    if (bytes & 2) {
        *(half_t *)to = *(const half_t *)from;
        to += 2, from += 2;
    }
    if (bytes & 1) {
        *to = *from;
    }
}

void *memcpy(void *to, const void *from, size_t bytes)
{
    copy_upwards(to, from, bytes);
    return to;
}

void *memmove(void *to, const void *from, size_t bytes)
{
    if ((uintptr_t)to - (uintptr_t)from >= bytes) {
        copy_upwards(to, from, bytes);
        return to;
    }
    uint8_t *target = to;
    const uint8_t *source = from;
    for (; bytes >= 4; bytes -= 4) {
        *(word_t *)(target + bytes - 4) = *(const word_t *)(source + bytes - 4);
    }
    while (bytes--) {
        target[bytes] = source[bytes];
    }
    return to;
}

void *memset(void *to, int value, size_t bytes)
{
    const uint32_t word = (uint8_t)value * 0x01010101u;
    uint8_t *at = to;
    NO_UNROLL
    for (; bytes >= 16; bytes -= 16, at += 16) {
        word_t *target = (word_t *)at;
        target[0] = target[1] = target[2] = target[3] = word;
    }
    NO_UNROLL
    for (; bytes >= 4; bytes -= 4, at += 4) {
        *(word_t *)at = word;
    }
    if (bytes & 2) {
        *(half_t *)at = (uint16_t)word;
        at += 2;
    }
    if (bytes & 1) {
        *at = (uint8_t)word;
    }
    return to;
}

#if defined(__clang__) && defined(__ARM_EABI__)
/* Clang calls these names of the Arm run-time ABI instead. */
void __aeabi_memset(void *to, size_t bytes, int value) { memset(to, value, bytes); }
void __aeabi_memclr(void *to, size_t bytes) { memset(to, 0, bytes); }

#define ALIAS(name, target) extern __typeof__(target) name __attribute__((alias(#target)))
#define ALIGNED_ALIASES(name, target) ALIAS(name##4, target); ALIAS(name##8, target)
ALIAS(__aeabi_memcpy, memcpy);
ALIAS(__aeabi_memmove, memmove);
ALIGNED_ALIASES(__aeabi_memcpy, memcpy);
ALIGNED_ALIASES(__aeabi_memmove, memmove);
ALIGNED_ALIASES(__aeabi_memset, __aeabi_memset);
ALIGNED_ALIASES(__aeabi_memclr, __aeabi_memclr);
#endif
