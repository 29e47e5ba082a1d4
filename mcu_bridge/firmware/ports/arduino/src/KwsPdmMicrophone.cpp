#if defined(ARDUINO_ARCH_NRF52840)

#include <atomic>

#include <PDM.h>

#include "Kwscope.h"

namespace {

constexpr uint32_t RING_BLOCKS = 16;
constexpr int REGISTER_AT_0_DB = 40; /* The gain's register counts half decibels. */

/* The block at `filled` is the interrupt's own, so it has somewhere to read to even when the rest are full. */
KwsBlock ring[RING_BLOCKS];
std::atomic<uint32_t> filled{0}, taken{0};
uint32_t lost;

/*
 * In the PDM interrupt. It must read at once and every time: the core hands over the buffer that DMA is about to
 * overwrite, and stops the microphone for good if one is left unread.
 */
void onSamples()
{
    uint32_t index = filled;
    KwsBlock &block = ring[index % RING_BLOCKS];
    block.count = PDM.read(block.samples, sizeof block.samples) / sizeof *block.samples;
    if (index - taken == RING_BLOCKS - 1) {
        lost += block.count;
        return;
    }
    block.lost_before = lost;
    lost = 0;
    filled = index + 1;
}

} // namespace

bool KwsPdmMicrophone::begin(uint32_t rate, int gain_db)
{
    static_assert(RING_BLOCKS == WAITING_BLOCKS + 1, "one block is the interrupt's");
    PDM.onReceive(onSamples);
    PDM.setBufferSize(sizeof ring[0].samples);
    PDM.setGain(REGISTER_AT_0_DB + 2 * constrain(gain_db, -20, 20));
    if (!PDM.begin(1, rate))
        return false;
    sample_rate = rate;
    return true;
}

bool KwsPdmMicrophone::read(KwsBlock &block)
{
    uint32_t index = taken;
    if (index == filled)
        return false;
    block = ring[index % RING_BLOCKS];
    taken = index + 1;
    return true;
}

#endif
