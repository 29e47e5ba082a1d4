/* The mbed core's PDM library, as far as its nRF52 build defines it. */

#pragma once

#include <Arduino.h>

class PDMClass {
public:
    int begin(int channels, int sampleRate);
    int read(void *buffer, size_t size);
    void onReceive(void (*function)(void));
    void setGain(int gain);
    void setBufferSize(int bufferSize);
};

extern PDMClass PDM;
