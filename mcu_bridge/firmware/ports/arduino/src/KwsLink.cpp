#include "Kwscope.h"

static uint32_t microseconds(void *)
{
    return micros();
}

void KwsLink::begin(const char *name, Stream &port, size_t receive_buffer, KwsMicrophone *microphone,
                    const kws_board &abilities)
{
    stream = &port;
    source = microphone;
    board = abilities;
    board.name = name;
    board.context = this;
    board.write = write;
    board.receive_buffer = receive_buffer;
    board.cycles = microseconds;
    board.clock_hz = 1000000;
    if (microphone) {
        board.microphone = switchMicrophone;
        if (!board.sample_rate)
            board.sample_rate = microphone->sampleRate();
    }
    kws_link_init(&state, &board);
}

void KwsLink::poll()
{
    uint8_t bytes[64];
    int waiting = stream->available();
    if (waiting > 0) {
        size_t size = (size_t)waiting < sizeof bytes ? (size_t)waiting : sizeof bytes;
        kws_link_receive(&state, bytes, stream->readBytes(bytes, size));
    }
    KwsBlock block;
    if (source && source->read(block)) {
        kws_link_microphone_lost(&state, is_first_block ? 0 : block.lost_before);
        is_first_block = false;
        kws_link_microphone(&state, block.samples, block.count);
    }
}

/* The cores wait for room, and write nothing to a USB port that no host has open. */
void KwsLink::write(void *context, const uint8_t *bytes, size_t size)
{
    static_cast<KwsLink *>(context)->stream->write(bytes, size);
}

/* The microphone itself never stops, since it would need time to settle again. A job only skips what is stale. */
bool KwsLink::switchMicrophone(void *context, bool on)
{
    KwsLink *self = static_cast<KwsLink *>(context);
    if (!on)
        return true;
    KwsBlock stale;
    while (self->source->read(stale)) {
    }
    self->is_first_block = true;
    return self->source->sampleRate() == self->board.sample_rate;
}
