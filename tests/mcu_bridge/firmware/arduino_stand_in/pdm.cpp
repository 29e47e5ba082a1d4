/*
 * The nRF52's PDM under the mbed core. DMA fills two buffers in turn. As it starts on one, the interrupt offers that
 * same buffer, with what it got two turns ago; if the last was not read to its end, it stops the peripheral instead.
 */

#include <algorithm>
#include <cmath>
#include <vector>

#include "PDM.h"
#include "room.h"

PDMClass PDM;
static std::vector<int16_t> buffers[2];
static size_t buffer_bytes = 512, unread_bytes, current, written;
static void (*callback)(void);
static int gain_register = 20;
static bool is_running;

int PDMClass::begin(int channels, int sampleRate)
{
    buffers[0] = buffers[1] = std::vector<int16_t>(buffer_bytes / 2);
    return is_running = channels == 1 && sampleRate == 16000;
}

int PDMClass::read(void *buffer, size_t size)
{
    size = std::min(size, unread_bytes);
    memcpy(buffer, (const uint8_t *)buffers[current].data() + buffer_bytes - unread_bytes, size);
    unread_bytes -= size;
    return (int)size;
}

void PDMClass::onReceive(void (*function)(void))
{
    callback = function;
}

void PDMClass::setGain(int gain)
{
    gain_register = gain;
}

void PDMClass::setBufferSize(int bufferSize)
{
    buffer_bytes = bufferSize;
}

void microphone_tick()
{
    if (is_running && !written) {
        is_running = !unread_bytes;
        current ^= 1;
        unread_bytes = buffer_bytes;
        if (is_running && callback)
            callback();
    }
    if (!is_running)
        return;
    long sample = std::lround(32768 * hear() * std::pow(10, (gain_register - 40) / 40.0));
    buffers[current][written] = (int16_t)constrain(sample, INT16_MIN, INT16_MAX);
    written = (written + 1) % buffers[current].size();
}
