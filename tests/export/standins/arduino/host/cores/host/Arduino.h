#pragma once
#include <string.h>

#include <iostream>

struct Terminal {
    void begin(long) {}
    template <typename T> void print(T value) { std::cout << value; }
    template <typename T> void println(T value) { std::cout << value << '\n'; }
};
extern Terminal Serial;

inline unsigned long micros() { return 0; }
inline void delay(unsigned long) {}
void setup();
void loop();
