#include "frame.h"

#include "hardware.h"

enum { SYNC_FIRST = 0xC1, SYNC_SECOND = 0xAA };

_Static_assert(sizeof(frame_header_t) == 8, "the header goes on the wire as it lies in memory");

uint32_t frame_crc(uint32_t crc, const void *data, size_t bytes)
{
    const uint8_t *at = data;
    crc = ~crc;
    while (bytes--) {
        crc ^= *at++;
        for (int bit = 0; bit < 8; bit++) {
            crc = (crc >> 1) ^ (0xEDB88320u & -(crc & 1));
        }
    }
    return ~crc;
}

/* The checksum grows byte by byte: the USART holds one byte, so a pause after a block would lose the next. */
static bool read_bytes(void *to, size_t bytes, uint32_t *crc)
{
    for (uint8_t *at = to; bytes--; at++) {
        if (!serial_read(at)) {
            return false;
        }
        *crc = frame_crc(*crc, at, 1);
    }
    return true;
}

bool frame_read_payload(void *to, size_t bytes)
{
    /* The CRC-32 of any block followed by its own CRC-32. */
    const uint32_t residue = 0x2144DF1Cu;
    uint32_t crc = 0, sent;
    return read_bytes(to, bytes, &crc) && read_bytes(&sent, sizeof sent, &crc) && crc == residue;
}

frame_result_t frame_read_header(frame_header_t *header)
{
    uint8_t previous, byte = 0;
    do {
        previous = byte;
        if (!serial_read(&byte)) {
            return FRAME_NONE;
        }
    } while (previous != SYNC_FIRST || byte != SYNC_SECOND);
    return frame_read_payload(header, sizeof *header) ? FRAME_GOOD : FRAME_DAMAGED;
}

void frame_drain(void)
{
    uint8_t byte;
    while (serial_read(&byte)) {
    }
}

static void write_block(const void *data, size_t bytes)
{
    const uint32_t crc = frame_crc(0, data, bytes);
    for (const uint8_t *at = data; bytes--; at++) {
        serial_write(*at);
    }
    for (int shift = 0; shift < 32; shift += 8) {
        serial_write((uint8_t)(crc >> shift));
    }
}

void frame_write(frame_header_t header, const void *payload)
{
    serial_write(SYNC_FIRST);
    serial_write(SYNC_SECOND);
    write_block(&header, sizeof header);
    write_block(payload, header.length);
    serial_flush();
}
