/* Runs a generated library on each sample in inputs.bin, and writes the results to outputs.bin. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef BARE_METAL
/* These lie directly before and after the arena, since they are in its section and the order is fixed. */
#define GUARD __attribute__((section(".bss.model_arena"), aligned(32), no_reorder))
static GUARD unsigned char before[256];
static GUARD signed char arena[];
#endif

#include "model.c"

#ifdef BARE_METAL
static GUARD unsigned char after[256];

extern void _start(void);
static void fault(void) { _Exit(3); }
static void (*const vectors[])(void) __attribute__((used, section(".vectors"))) = {
    (void (*)(void))0x20100000, _start, fault, fault};

static int invoke(void)
{
    volatile uint32_t *const control = (volatile uint32_t *)0xe000ed14;
    const uint32_t trap_unaligned = 8;
    const size_t slack = (size_t)((uintptr_t)after - (uintptr_t)arena) - sizeof arena;
    volatile unsigned char *const end = (volatile unsigned char *)((uintptr_t)after - slack);
    if ((uintptr_t)before + sizeof before != (uintptr_t)arena || slack >= 32) return 4;
    memset(before, 0xa5, sizeof before);
    for (size_t i = 0; i < sizeof after; i++) end[i] = 0xa5;
    *control |= trap_unaligned;
    int status = model_invoke();
    *control &= ~trap_unaligned;
    for (size_t i = 0; i < sizeof after; i++) status |= ((volatile unsigned char *)before)[i] != 0xa5 || end[i] != 0xa5;
    return status;
}

/* The C library's own copies use unaligned words, which would trip the trap. */
void *memcpy(void *to, const void *from, size_t size)
{
    for (size_t i = 0; i < size; i++) ((volatile char *)to)[i] = ((const char *)from)[i];
    return to;
}
#else
#define invoke model_invoke
#endif

int main(void)
{
    FILE *inputs = fopen("inputs.bin", "rb"), *outputs = fopen("outputs.bin", "wb");
    /* Nothing may rely on what the arena held before. */
    memset(arena, 0x5a, sizeof arena);
    if (!inputs || !outputs || model_init()) return 1;
    for (;;) {
        for (int i = 0; i < MODEL_INPUT_COUNT; i++) {
            if (!fread(model_input(i), model_input_bytes(i), 1, inputs)) return fclose(inputs) || fclose(outputs);
        }
        if (invoke()) return 2;
        for (int i = 0; i < MODEL_OUTPUT_COUNT; i++) fwrite(model_output(i), model_output_bytes(i), 1, outputs);
    }
}
