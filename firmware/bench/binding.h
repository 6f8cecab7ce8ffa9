/* The model as the bench sees it, whatever its prefix. The generated binding.c fills this in. */
#ifndef CLAA_BINDING_H
#define CLAA_BINDING_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    int count;
    void *(*data)(int index);
    size_t (*bytes)(int index);
} tensor_list_t;

typedef struct {
    /* A hash of everything that the firmware was built from, the model included. */
    uint8_t build_id[16];
    int (*init)(void);
    int (*invoke)(void);
    tensor_list_t inputs;
    tensor_list_t outputs;
} binding_t;

extern const binding_t binding;

#endif
