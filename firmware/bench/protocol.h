/* The words of the serial protocol. claa_mcu/device/protocol.py is the other side. */
#ifndef CLAA_PROTOCOL_H
#define CLAA_PROTOCOL_H

enum { PROTOCOL_VERSION = 1, CHUNK_BYTES = 512 };

enum {
    /* Requests. */
    KIND_HELLO = 0x01,
    KIND_WRITE_INPUT = 0x02,
    KIND_RUN = 0x03,
    KIND_READ_OUTPUT = 0x04,
    KIND_READ_PROFILE = 0x05,
    KIND_WRITE_SENSOR = 0x06,
    KIND_READ_SENSOR = 0x07,
    KIND_IDLE_WINDOW = 0x08,
    KIND_ACTIVE_WINDOW = 0x09,
    KIND_READ_PATH = 0x0A,
    KIND_SET_DEADLINE = 0x0B,
    /* Answers. */
    KIND_DONE = 0x80,
    KIND_STARTED = 0x81,
    KIND_REFUSED = 0x82,
    KIND_DAMAGED = 0x83,
    KIND_BOOTED = 0x84,
    KIND_FAULT = 0x85,
};

typedef enum {
    REFUSAL_NONE = 0,
    REFUSAL_BAD_REQUEST = 1,
    REFUSAL_MODEL_FAILED = 2,
    REFUSAL_SENSOR_ABSENT = 3,
    REFUSAL_BUS_STUCK = 4,
    REFUSAL_NO_SPARE_RAM = 5,
} refusal_t;

#endif
