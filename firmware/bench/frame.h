/* Frames on the serial line; docs/measuring.md describes the protocol. All numbers are little-endian.
 *
 *   C1 AA | kind:8 sequence:8 length:16 argument:32 | CRC-32 | payload | CRC-32
 *
 * The header has a checksum of its own, so that a payload can go straight into a tensor with no buffer. */
#ifndef CLAA_FRAME_H
#define CLAA_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t kind;
    uint8_t sequence;
    uint16_t length;
    uint32_t argument;
} frame_header_t;

typedef enum { FRAME_NONE, FRAME_DAMAGED, FRAME_GOOD } frame_result_t;

/* Continues zlib's CRC-32; start from 0. */
uint32_t frame_crc(uint32_t crc, const void *data, size_t bytes);

frame_result_t frame_read_header(frame_header_t *header);
/* False if the payload is damaged or cut short; `to` may then hold part of it. */
bool frame_read_payload(void *to, size_t bytes);
/* Throws away what arrives until the line falls silent. */
void frame_drain(void);
void frame_write(frame_header_t header, const void *payload);

#endif
