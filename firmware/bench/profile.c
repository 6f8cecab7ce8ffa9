#include "profile.h"

#include "hardware.h"

/* Until the bench asks for a profile, the model touches no peripheral and so runs in any emulator. */
static bool is_profiling;

#ifdef CLAA_PROFILED_LAYERS
static uint32_t layer_cycles[CLAA_PROFILED_LAYERS], layer_start;

static uint32_t now(void) { return is_profiling ? cycles_now() : 0; }

void profile_layer_begin(void) { layer_start = now(); }
void profile_layer_end(int layer) { layer_cycles[layer] = now() - layer_start; }
#else
static uint32_t layer_cycles[0];
#endif

void profile_begin(void)
{
    is_profiling = true;
    __builtin_memset(layer_cycles, 0, sizeof layer_cycles);
}

const uint32_t *profile_cycles(size_t *bytes)
{
    *bytes = sizeof layer_cycles;
    return layer_cycles;
}
