/* The bench firmware's hardware, on the host. Standard input carries 16-bit events: a byte, or one of those below. */
#include <stdio.h>
#include <stdlib.h>

#include "hardware.h"

enum { EVENT_SILENCE = 0x100, EVENT_FAULT = 0x101, SENSOR_ADDRESS = 0x40 };

/* The counter starts just below its wrap-around, and each inference takes 5,000 cycles. */
static uint32_t cycles = 0xFFFFF000u;
static uint16_t registers[256];
static uint8_t selected, spare[1024];
static bool ticking;

clock_source_t clock_source(void) { return (clock_source_t)atoi(getenv("CLOCK_SOURCE")); }
void cycles_start(void) {}
/* Reading the counter takes CYCLES_A_READ, which gives the model's own timing something to see. */
uint32_t cycles_now(void)
{
    const char *const step = getenv("CYCLES_A_READ");
    return cycles += step ? (uint32_t)atoi(step) : 0;
}

int __real_model_invoke(void);
int __wrap_model_invoke(void)
{
    cycles += 5000;
    if (ticking) on_tick();
    return __real_model_invoke();
}

void marker_set(bool high) { (void)high; }

bool serial_read(uint8_t *byte)
{
    uint16_t event;
    if (fread(&event, sizeof event, 1, stdin) != 1) exit(0);
    if (event == EVENT_FAULT) on_fault((uint32_t)atol(getenv("FAULT_PC")), 0x8200, 0x60000000);
    *byte = (uint8_t)event;
    return event < EVENT_SILENCE;
}

void serial_write(uint8_t byte) { putchar(byte); }
void serial_flush(void) { fflush(stdout); }

void i2c_start(void) {}

i2c_result_t i2c_write(uint8_t address, const uint8_t *bytes, size_t count)
{
    if (address != SENSOR_ADDRESS) return address == SENSOR_ADDRESS + 1 ? I2C_STUCK : I2C_NO_ANSWER;
    selected = bytes[0];
    if (count == 3) registers[selected] = bytes[1] & 0x80 ? 0x399F : (uint16_t)(bytes[1] << 8 | bytes[2]);
    return I2C_OK;
}

i2c_result_t i2c_read_word(uint8_t address, uint16_t *word)
{
    (void)address;
    *word = registers[selected];
    return I2C_OK;
}

void ticker_start(uint32_t period_ms) { ticking = period_ms; }
void ticker_stop(void) { ticking = false; }
void sleep_until_interrupt(void) { on_tick(); }

uint8_t *spare_ram(size_t *bytes)
{
    *bytes = getenv("NO_SPARE_RAM") ? 0 : sizeof spare;
    return spare;
}
