/* It uses ESP-IDF's driver itself: the core's ESP_I2S holds only 90 ms, and does not say when it drops some. */

#include "Kwscope.h"

#if defined(ARDUINO_ARCH_ESP32) && ESP_ARDUINO_VERSION_MAJOR >= 3

#include <driver/i2s_std.h>
#include <math.h>

namespace {

constexpr int GAIN_BITS = 12;

i2s_chan_handle_t channel;
int32_t gain;
volatile uint32_t dropped; /* Samples since the start; only the interrupt writes it. */
uint32_t reported;

/* In the DMA interrupt, when the driver's queue is full and it drops the oldest buffer. */
bool IRAM_ATTR onOverflow(i2s_chan_handle_t, i2s_event_data_t *event, void *)
{
    dropped = dropped + event->size / sizeof(int32_t);
    return false;
}

/* The microphone's 24 bits lie at the top of a 32-bit slot. */
int16_t amplified(int32_t slot)
{
    int64_t sample = (int64_t)slot * gain >> (16 + GAIN_BITS);
    return (int16_t)constrain(sample, INT16_MIN, INT16_MAX);
}

} // namespace

bool KwsI2sMicrophone::begin(uint32_t rate, int gain_db, int clock_pin, int word_select_pin, int data_pin)
{
    i2s_chan_config_t buffers = I2S_CHANNEL_DEFAULT_CONFIG(I2S_NUM_AUTO, I2S_ROLE_MASTER);
    buffers.dma_desc_num = WAITING_BLOCKS + 1;
    buffers.dma_frame_num = KwsBlock::MOST_SAMPLES;

    i2s_std_config_t bus = {};
    bus.clk_cfg = I2S_STD_CLK_DEFAULT_CONFIG(rate);
    bus.slot_cfg = I2S_STD_PHILIPS_SLOT_DEFAULT_CONFIG(I2S_DATA_BIT_WIDTH_32BIT, I2S_SLOT_MODE_MONO);
    bus.slot_cfg.slot_mask = I2S_STD_SLOT_LEFT; /* On the newer chips the macro takes both, even for mono. */
    bus.gpio_cfg.mclk = bus.gpio_cfg.dout = I2S_GPIO_UNUSED;
    bus.gpio_cfg.bclk = (gpio_num_t)clock_pin;
    bus.gpio_cfg.ws = (gpio_num_t)word_select_pin;
    bus.gpio_cfg.din = (gpio_num_t)data_pin;

    i2s_event_callbacks_t callbacks = {};
    callbacks.on_recv_q_ovf = onOverflow;

    if (channel || i2s_new_channel(&buffers, nullptr, &channel) != ESP_OK)
        return false;
    if (i2s_channel_init_std_mode(channel, &bus) != ESP_OK ||
        i2s_channel_register_event_callback(channel, &callbacks, nullptr) != ESP_OK ||
        i2s_channel_enable(channel) != ESP_OK) {
        i2s_del_channel(channel);
        channel = nullptr;
        return false;
    }
    gain = lroundf(powf(10, constrain(gain_db, -20, 40) / 20.0f) * (1 << GAIN_BITS));
    sample_rate = rate;
    return true;
}

bool KwsI2sMicrophone::read(KwsBlock &block)
{
    /* A whole DMA buffer at a time, so that none is overwritten while it is half read. */
    static int32_t slots[KwsBlock::MOST_SAMPLES];
    size_t size = 0;
    uint32_t dropped_before = dropped;
    if (!channel || i2s_channel_read(channel, slots, sizeof slots, &size, 0) != ESP_OK)
        return false;
    block.count = size / sizeof *slots;
    for (size_t i = 0; i < block.count; i++)
        block.samples[i] = amplified(slots[i]);
    block.lost_before = dropped_before - reported;
    reported = dropped_before;
    return true;
}

#endif
