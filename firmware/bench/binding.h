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

/* All zero for a model without IFs. The last three are NULL unless the model takes a deadline. */
typedef struct {
    size_t count;
    const uint8_t *(*path)(void);
    int (*time_paths)(uint32_t (*cycles)(void));
    uint32_t (*least_deadline)(void);
    int (*set_deadline)(uint32_t cycles);
} branch_list_t;

typedef struct {
    /* A hash of everything that the firmware was built from, the model included. */
    uint8_t build_id[16];
    int (*init)(void);
    int (*invoke)(void);
    tensor_list_t inputs;
    tensor_list_t outputs;
    branch_list_t branches;
    /* Only the emulator calls these. Naming them keeps them in the firmware. */
    void (*force_path)(const uint8_t *path);
    uint32_t *(*costs)(void);
} binding_t;

extern const binding_t binding;

#endif
