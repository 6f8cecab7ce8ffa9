#include "profile.h"

#include "hardware.h"

#ifdef CLAA_PROFILED_LAYERS
static uint32_t layer_cycles[CLAA_PROFILED_LAYERS], layer_start;

void profile_layer_begin(void) { layer_start = cycles_now(); }
void profile_layer_end(int layer) { layer_cycles[layer] += cycles_now() - layer_start; }
#else
static uint32_t layer_cycles[0];
#endif

void profile_begin(void) { __builtin_memset(layer_cycles, 0, sizeof layer_cycles); }

const uint32_t *profile_cycles(size_t *bytes)
{
    *bytes = sizeof layer_cycles;
    return layer_cycles;
}
