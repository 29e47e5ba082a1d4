#include "Kwscope.h"

void kwsPrint(Print &port, const kws_detection &heard)
{
    port.print("Heard ");
    port.print(heard.label);
    port.print(" (");
    port.print(heard.score, 2);
    port.print(") @");
    port.print((unsigned long)(heard.position * 1000 / KWS_SPOTTER_SAMPLE_RATE));
    port.println("ms");
}
