#include "Arduino.h"

Terminal Serial;

int main()
{
    setup();
    loop();
}
