/* The flash interface's prefetch buffer and caches. */
#include "../stm32/stm32.h"

enum { FLASH_ACR_ICEN = 1 << 9, FLASH_ACR_DCEN = 1 << 10 };

void accelerators_start(void) { FLASH_ACR |= FLASH_ACR_PRFTEN | FLASH_ACR_ICEN | FLASH_ACR_DCEN; }
