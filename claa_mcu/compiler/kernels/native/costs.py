"""What the native kernels assume of a Cortex-M7 when they rank their variants. No result depends on these."""

# Instructions in a routine's hot loops: from the most that the 4 KB instruction cache holds to a size that saves flash.
CODE_BUDGETS = (900, 480, 220)
# A routine's first pass comes from flash.
COLD_CODE_BYTE_CYCLES = 0.44
CALL_CYCLES, LOOP_EXIT_CYCLES = 35, 8
# Cycles to read a byte of flash by each of its two ways, and how many bytes each keeps beside other traffic.
STREAMED_BYTE_CYCLES, ART_BYTES = 0.25, 1900
CACHED_FLASH_BYTE_CYCLES, DATA_CACHE_BYTES = 0.44, 3500
DATA_CACHE_LINES, LINE_BYTES, WRITE_MISS_CYCLES = 128, 32, 16
