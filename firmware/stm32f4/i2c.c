/* I2C1 as a polled master at 100 kHz. After a failure the caller restarts the controller. */
#include "../stm32/stm32.h"

#define I2C_CR1 REGISTER(I2C1_BASE + 0x00)
#define I2C_CR2 REGISTER(I2C1_BASE + 0x04)
#define I2C_DR REGISTER(I2C1_BASE + 0x10)
#define I2C_SR1 REGISTER(I2C1_BASE + 0x14)
#define I2C_SR2 REGISTER(I2C1_BASE + 0x18)
#define I2C_CCR REGISTER(I2C1_BASE + 0x1C)
#define I2C_TRISE REGISTER(I2C1_BASE + 0x20)

enum {
    I2C_CR1_PE = 1 << 0,
    I2C_CR1_START = 1 << 8,
    I2C_CR1_STOP = 1 << 9,
    I2C_CR1_ACK = 1 << 10,
    I2C_CR1_POS = 1 << 11,
    I2C_CR1_SWRST = 1 << 15,
    I2C_SR1_SB = 1 << 0,
    I2C_SR1_ADDR = 1 << 1,
    I2C_SR1_BTF = 1 << 2,
    I2C_SR1_AF = 1 << 10,
    BUS_HZ = 100000,
};

void i2c_controller_start(void)
{
    I2C_CR1 = I2C_CR1_SWRST;
    I2C_CR1 = 0;
    I2C_CR2 = apb1_hz() / 1000000;
    I2C_CCR = (apb1_hz() + 2 * BUS_HZ - 1) / (2 * BUS_HZ);
    I2C_TRISE = apb1_hz() / 1000000 + 1; /* 1 us */
    I2C_CR1 = I2C_CR1_PE;
}

static i2c_result_t await(uint32_t flag)
{
    const uint32_t status = wait_for_any(&I2C_SR1, flag | I2C_SR1_AF, I2C_TIMEOUT_MS);
    return status & I2C_SR1_AF ? I2C_NO_ANSWER : status & flag ? I2C_OK : I2C_STUCK;
}

/* Leaves the clock stretched until SR2 is read. */
static i2c_result_t begin(uint8_t address, bool reading)
{
    I2C_CR1 = I2C_CR1_PE | I2C_CR1_ACK | I2C_CR1_START;
    const i2c_result_t result = await(I2C_SR1_SB);
    if (result) {
        return result;
    }
    I2C_DR = (uint32_t)address << 1 | reading;
    return await(I2C_SR1_ADDR);
}

/* CR1 must not be written again until the STOP has gone out, which takes one bit time. */
static void stop(void)
{
    I2C_CR1 |= I2C_CR1_STOP;
    wait_microseconds(3 * 1000000 / BUS_HZ);
}

i2c_result_t i2c_write(uint8_t address, const uint8_t *bytes, size_t count)
{
    i2c_result_t result = begin(address, false);
    (void)I2C_SR2;
    for (size_t index = 0; index < count && !result; index++) {
        I2C_DR = bytes[index];
        result = await(I2C_SR1_BTF);
    }
    stop();
    return result;
}

/* The reference manual's sequence for exactly two bytes: with POS set, the NACK falls on the second. */
i2c_result_t i2c_read_word(uint8_t address, uint16_t *word)
{
    i2c_result_t result = begin(address, true);
    if (!result) {
        I2C_CR1 = I2C_CR1_PE | I2C_CR1_POS;
        (void)I2C_SR2;
        result = await(I2C_SR1_BTF);
    }
    stop();
    const uint32_t high = I2C_DR & 0xFF;
    *word = (uint16_t)(high << 8 | (I2C_DR & 0xFF));
    return result;
}
