/* The INA219. The host configures it and does the arithmetic; the firmware keeps the time. */
#ifndef CLAA_SENSOR_H
#define CLAA_SENSOR_H

#include <stdbool.h>
#include <stdint.h>

#include "protocol.h"

enum { WINDOW_READINGS = 16 };

typedef struct {
    /* The time spent reading the sensor, in which the core did not do the work being measured. */
    uint32_t reading_cycles;
    struct {
        uint16_t shunt, bus;
    } readings[WINDOW_READINGS];
} window_t;

refusal_t sensor_write(uint8_t address, uint8_t index, uint16_t value);
refusal_t sensor_read(uint8_t address, uint8_t index, uint16_t *value);

/* Reads the sensor from an interrupt while inferences repeat, or else while the core sleeps. */
refusal_t sensor_watch(uint8_t address, bool active, window_t *window);

#endif
