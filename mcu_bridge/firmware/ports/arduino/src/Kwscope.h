/* kwscope for Arduino: the spotter of kws_spotter.h, two microphones, and the link to the dashboard. */

#ifndef KWSCOPE_H
#define KWSCOPE_H

#include <Arduino.h>

#include "kws_example.h"
#include "kws_link.h"
#include "kws_spotter.h"

struct KwsBlock {
    static constexpr size_t MOST_SAMPLES = 256;

    int16_t samples[MOST_SAMPLES];
    size_t count;
    uint32_t lost_before; /* Samples that were dropped because nobody read them in time. */
};

/* Derive from it for another microphone. */
class KwsMicrophone {
public:
    /* Hands over the oldest block that waits, or returns false. It never waits. */
    virtual bool read(KwsBlock &block) = 0;

    uint32_t sampleRate() const { return sample_rate; }

protected:
    /* Blocks that can wait while the sketch computes: 240 ms at 16 kHz. */
    static constexpr uint32_t WAITING_BLOCKS = 15;

    uint32_t sample_rate = 0;
};

#if defined(ARDUINO_ARCH_NRF52840)
/* The microphone of the Nano 33 BLE Sense. There can be only one. */
class KwsPdmMicrophone : public KwsMicrophone {
public:
    /* `gain_db` is from -20 to 20. Returns false for a rate that the core lacks: it has 16,000 and 41,667. */
    bool begin(uint32_t rate, int gain_db);
    bool read(KwsBlock &block) override;
};
#endif

#if defined(ARDUINO_ARCH_ESP32) && ESP_ARDUINO_VERSION_MAJOR >= 3
/* An I2S microphone in the left slot, such as an INMP441 with L/R to ground. There can be only one. */
class KwsI2sMicrophone : public KwsMicrophone {
public:
    /* `gain_db` is from -20 to 40. Returns false if the driver refuses a pin or has no free channel. */
    bool begin(uint32_t rate, int gain_db, int clock_pin, int word_select_pin, int data_pin);
    bool read(KwsBlock &block) override;
};
#endif

/* The board's end of the link. The sketch may print to the same port, from loop(). */
class KwsLink {
public:
    /*
     * `receive_buffer` is how many bytes the port holds unread. `microphone` has begun already, or is null.
     * With kws_example_board() as `abilities`, the library's model runs behind the link too.
     */
    void begin(const char *name, Stream &port, size_t receive_buffer, KwsMicrophone *microphone,
               const kws_board &abilities = kws_board());

    /* Call it from loop(). */
    void poll();

private:
    static void write(void *context, const uint8_t *bytes, size_t size);
    static bool switchMicrophone(void *context, bool on);

    Stream *stream = nullptr;
    KwsMicrophone *source = nullptr;
    bool is_first_block = false;
    kws_board board;
    kws_link state;
};

/* Prints `Heard yes (0.97) @1240ms`, a line that `kwscope serve --board` reads. */
void kwsPrint(Print &port, const kws_detection &heard);

#endif
