/* The part of <string.h> that kernels use. Firmware links no C library.
 *
 * A freestanding build would call even a four-byte memcpy; the builtins become single loads and stores. */
#ifndef CLAA_STRING_H
#define CLAA_STRING_H

#include <stddef.h>

#define memcpy __builtin_memcpy
#define memmove __builtin_memmove
#define memset __builtin_memset

#endif
