#include "kws_int8.h"

#include <string.h>

#include "kws_int8_layers.h"

#define LAYERS (sizeof kws_int8_layers / sizeof kws_int8_layers[0])

/* Drop a buffer's oldest bytes, and return the room that this makes. Small C libraries move a byte at a time. */
static int8_t *slide(kws_int8 *network, const kws_int8_buffer *buffer)
{
    uint32_t *to = network->arena + buffer->offset / 4, staying = buffer->kept - buffer->fresh;
    int8_t *bytes = (int8_t *)to;
    if (buffer->fresh % 4) {
        memmove(bytes, bytes + buffer->fresh, staying);
    } else {
        /* Volatile, or the compiler would call that library after all. */
        const volatile uint32_t *from = to + buffer->fresh / 4;
        for (const uint32_t *end = to + (staying + 3) / 4; to != end; to++)
            *to = *from++;
    }
    return bytes + staying;
}

static void limit(const kws_int8_layer *layer, int8_t *out)
{
    const int8_t *end = out + layer->buffer.fresh, low = layer->low, high = layer->high;
    for (; out != end; out++)
        *out = *out < low ? low : *out > high ? high : *out;
}

/* Run the layers whose output matters to the window that ends `later` steps on. */
static void advance(kws_int8 *network, uint32_t later)
{
    for (const kws_int8_layer *layer = kws_int8_layers; layer != kws_int8_layers + LAYERS; layer++) {
        if (later >= layer->steps)
            continue;
        int8_t *out = slide(network, &layer->buffer);
        layer->run(layer, (int8_t *)network->arena, network->arena + KWS_INT8_SCRATCH_OFFSET / 4);
        if (layer->low > -128 || layer->high < 127)
            limit(layer, out);
    }
}

/* A window is run as the steps that lead up to it, so it needs no more memory than a stream does. */
static void run(kws_int8 *network, const int8_t *window, size_t row_spacing)
{
    const int32_t rows = (int32_t)kws_int8_input.kept / KWS_INT8_COEFFICIENTS;
    for (int32_t later = KWS_INT8_WINDOW_STEPS - 1; later >= 0; later--) {
        int8_t *to = (int8_t *)network->arena + kws_int8_input.offset;
        const int32_t end = KWS_INT8_FRAMES - later * KWS_INT8_HOP_FRAMES;
        /* What lies before the window has no part in its result. */
        for (int32_t row = end - rows; row < end; row++, to += KWS_INT8_COEFFICIENTS)
            memcpy(to, window + (size_t)(row < 0 ? 0 : row) * row_spacing, KWS_INT8_COEFFICIENTS);
        advance(network, (uint32_t)later);
    }
}

void kws_int8_run(kws_int8 *network, const int8_t *window)
{
    run(network, window, KWS_INT8_COEFFICIENTS);
}

void kws_int8_reset(kws_int8 *network, const int8_t *row)
{
    run(network, row, 0);
}

void kws_int8_step(kws_int8 *network, const int8_t *rows)
{
    const uint32_t fresh = kws_int8_input.fresh;
    memcpy(slide(network, &kws_int8_input), rows + KWS_INT8_HOP_FRAMES * KWS_INT8_COEFFICIENTS - fresh, fresh);
    advance(network, 0);
}

const int8_t *kws_int8_output(const kws_int8 *network)
{
    return (const int8_t *)network->arena + kws_int8_layers[LAYERS - 1].buffer.offset;
}

void kws_int8_scores(const kws_int8 *network, float *scores)
{
    const int8_t *output = kws_int8_output(network);
#if KWS_INT8_ENDS_IN_SOFTMAX
    int most = -128;
    float total = 0;
    for (int i = 0; i < KWS_INT8_OUTPUTS; i++)
        most = output[i] > most ? output[i] : most;
    for (int i = 0; i < KWS_INT8_OUTPUTS; i++)
        total += scores[i] = kws_int8_score_table[most - output[i]];
    const float share = 1 / total;
    for (int i = 0; i < KWS_INT8_OUTPUTS; i++)
        scores[i] *= share;
#else
    for (int i = 0; i < KWS_INT8_OUTPUTS; i++)
        scores[i] = kws_int8_score_table[output[i] + 128];
#endif
}
