/* What the sketches use of Arduino's mbed core and Espressif's core 3, with the macros that could clash with ours. */

#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define PI 3.1415926535897932384626433832795
#define SERIAL 0x0
#define DISPLAY 0x1
#define DEC 10
#define constrain(value, low, high) ((value) < (low) ? (low) : ((value) > (high) ? (high) : (value)))
#define sq(x) ((x) * (x))
#define bit(index) (1UL << (index))
#define word(...) makeWord(__VA_ARGS__)
#define interrupts() enableInterrupts()
typedef uint8_t byte;

#if defined(ARDUINO_ARCH_ESP32)
#define ESP_ARDUINO_VERSION_MAJOR 3
#define IRAM_ATTR
#define DEFAULT 1
#define EXTERNAL 0
#define LOW 0x0
#define HIGH 0x1
#define INPUT 0x01
#define OUTPUT 0x03
#else
#define abs(x) ((x) > 0 ? (x) : -(x))
#define Serial _UART_USB_
#endif

void setup();
void loop();
extern "C" unsigned long micros();
extern "C" void delay(unsigned long milliseconds);

class Print {
public:
    virtual size_t write(const uint8_t *bytes, size_t size) = 0;
    size_t print(const char text[]);
    size_t print(unsigned long number, int base = DEC);
    size_t print(double number, int decimals = 2);
    size_t println(const char text[]);
};

class Stream : public Print {
public:
    virtual int available() = 0;
    virtual int read() = 0;
    /* It waits a second for each byte that has not come. */
    size_t readBytes(uint8_t *bytes, size_t size);
};

class HardwareSerial : public Stream {
public:
    void begin(unsigned long baud);
#if defined(ARDUINO_ARCH_ESP32)
    size_t setRxBufferSize(size_t size);
#endif
    int available() override;
    int read() override;
    size_t write(const uint8_t *bytes, size_t size) override;
};

extern HardwareSerial Serial;
