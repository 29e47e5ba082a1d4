/*
 * Runs a sketch on a simulated clock, with Serial on standard input and output.
 *
 *     sketch SOUND.raw once|loop [STALL_AT_SAMPLE STALL_SAMPLES]
 *
 * `once` ends with the sound; `loop` repeats it, no faster than real time. A stall holds up loop(), but no interrupt.
 */

#include <poll.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <deque>
#include <vector>

#include "Arduino.h"
#include "room.h"

#if defined(ARDUINO_ARCH_ESP32)
static const bool IS_UART = true; /* It sends at the baud rate, and drops what its buffer cannot hold. */
#else
static const bool IS_UART = false; /* USB: the host waits for room. */
#endif
static const unsigned RATE = 16000, TICKS_A_LOOP = 16;

HardwareSerial Serial;
static std::vector<int16_t> sound;
static size_t played, ticks, receive_buffer = 256;
static unsigned long baud;
static std::deque<uint8_t> received;

double hear()
{
    return sound[played++ % sound.size()] / 32768.0 * std::pow(10, -12 / 20.0);
}

static void pass(size_t count)
{
    for (size_t tick = 0; tick < count; tick++, ticks++)
        microphone_tick();
    pollfd input = {STDIN_FILENO, POLLIN, 0};
    if (!baud || poll(&input, 1, 0) <= 0)
        return;
    std::vector<uint8_t> bytes(IS_UART ? count * baud / 10 / RATE : receive_buffer - received.size());
    ssize_t size = read(STDIN_FILENO, bytes.data(), bytes.size());
    for (ssize_t i = 0; i < size && received.size() < receive_buffer; i++)
        received.push_back(bytes[i]);
}

unsigned long micros()
{
    return ticks * 1000000 / RATE;
}

void delay(unsigned long milliseconds)
{
    pass(milliseconds * RATE / 1000);
    if (ticks > 10 * RATE && !played)
        exit(3); /* The sketch is still waiting for its microphone. */
}

void HardwareSerial::begin(unsigned long rate)
{
    baud = rate;
}

#if defined(ARDUINO_ARCH_ESP32)
size_t HardwareSerial::setRxBufferSize(size_t size)
{
    return baud ? 0 : receive_buffer = size;
}
#endif

int HardwareSerial::available()
{
    return (int)received.size();
}

int HardwareSerial::read()
{
    if (received.empty())
        return -1;
    int first = received.front();
    received.pop_front();
    return first;
}

size_t HardwareSerial::write(const uint8_t *bytes, size_t size)
{
    if (!baud || fwrite(bytes, 1, size, stdout) != size || fflush(stdout))
        return 0;
    if (IS_UART)
        pass(size * 10 * RATE / baud);
    return size;
}

size_t Stream::readBytes(uint8_t *bytes, size_t size)
{
    for (size_t count = 0; count < size; count++) {
        for (int waited = 0; !available(); waited++) {
            if (waited == 1000)
                return count;
            delay(1);
        }
        bytes[count] = (uint8_t)read();
    }
    return size;
}

size_t Print::print(const char text[])
{
    return write((const uint8_t *)text, strlen(text));
}

size_t Print::print(unsigned long number, int)
{
    return print((double)number, 0);
}

size_t Print::print(double number, int decimals)
{
    char text[40];
    snprintf(text, sizeof text, "%.*f", decimals, number);
    return print(text);
}

size_t Print::println(const char text[])
{
    return print(text) + print("\r\n");
}

int main(int count, char **arguments)
{
    FILE *file = fopen(arguments[1], "rb");
    for (int16_t sample; fread(&sample, sizeof sample, 1, file);)
        sound.push_back(sample);
    fclose(file);
    bool loops = !strcmp(arguments[2], "loop");
    size_t stall_at = count > 4 ? atol(arguments[3]) : SIZE_MAX;

    setup();
    while (loops || ticks < sound.size()) {
        size_t before = ticks;
        loop();
        pass(TICKS_A_LOOP);
        if (loops)
            usleep((ticks - before) * 1000000 / RATE);
        if (ticks >= stall_at) {
            pass(atol(arguments[4]));
            stall_at = SIZE_MAX;
        }
    }
    return 0;
}
