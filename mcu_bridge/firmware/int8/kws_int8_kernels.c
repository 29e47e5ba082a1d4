/* Kernels take channels four at a time, and patches eight. So they may read a few bytes past a tensor's end, which
 * still lie in the arena, and meet only weights of zero or sums that nothing uses. */

#include "kws_int8_arithmetic.h"
#include "kws_int8_layer.h"

#define ADD_HEADROOM 20
#define SOFTMAX_SUM_BITS 12

/* Each of a kernel's taps, as the offset in the arena of the pixel that it reads. */
typedef struct {
    uint32_t *offsets, count;
    uint32_t padding; /* The offset of a pixel of real zeros. */
    uint32_t *spare;  /* The rest of the scratch. */
} tap_list;

static uint32_t rounded_up(uint32_t count, uint32_t multiple)
{
    return (count + multiple - 1) & ~(multiple - 1);
}

static uint32_t size_of(const kws_int8_shape *shape)
{
    return shape->height * shape->width * shape->channels;
}

/* Of two fractions of 2^31. */
static int32_t product(int32_t first, int32_t second)
{
    return (int32_t)(((int64_t)first * second + 0x40000000) >> 31);
}

/* Halves are rounded away from zero. */
static int32_t halved(int32_t value, int32_t times)
{
    if (times == 0)
        return value;
    if (times > 32)
        return 0;
    uint32_t size = value < 0 ? 0 - (uint32_t)value : (uint32_t)value;
    int32_t result = (int32_t)(((size >> (times - 1)) + 1) >> 1);
    return value < 0 ? -result : result;
}

static int32_t rescaled(uint32_t value, int32_t multiplier, int32_t shift)
{
    return shift < 0 ? product((int32_t)(value << (-1 - shift)), multiplier)
                     : halved(product((int32_t)value, multiplier), shift + 1);
}

/* What `rescaled` gives, but for its last halving, where the shift is not negative and twice the value fits. */
KWS_INT8_INLINE int32_t nearly_shrunk(uint32_t value, int32_t multiplier, int32_t shift)
{
    int32_t high = high_product((int32_t)(2 * value), multiplier);
    return (high + (high >> 31)) >> shift;
}

KWS_INT8_APART void requantise(const kws_int8_layer *layer, uint32_t first, uint32_t count, const uint32_t *sums,
                               int8_t *out)
{
    const kws_int8_channel *channel = layer->channels + first;
    const uint8_t *shift = (const uint8_t *)layer->shifts + first;
    const int8_t *end = out + count;
    if (layer->only_shrinks) {
        int32_t rounding = 2 * layer->output_zero + 1;
        do {
            kws_int8_channel own = *channel++;
            *out++ = saturated_half(nearly_shrunk(*sums++ + (uint32_t)own.bias, own.multiplier, *shift++) + rounding);
        } while (out != end);
        return;
    }
    for (; out != end; channel++) {
        int32_t value = rescaled(*sums++ + (uint32_t)channel->bias, channel->multiplier, (int8_t)*shift++);
        *out++ = saturated((value > 255 ? 255 : value < -255 ? -255 : value) + layer->output_zero);
    }
}

static tap_list open_taps(const kws_int8_layer *layer, int8_t *arena, uint32_t *scratch)
{
    tap_list taps;
    uint32_t words = (layer->in.channels + 3) / 4;
    for (uint32_t word = 0; word < words; word++)
        scratch[word] = 0x01010101u * (uint8_t)layer->input_zero;
    taps.padding = (uint32_t)((int8_t *)scratch - arena);
    taps.offsets = scratch + words;
    taps.count = (uint32_t)(layer->kernel.y * layer->kernel.x);
    taps.spare = taps.offsets + taps.count;
    return taps;
}

static void find_taps(const kws_int8_layer *layer, uint32_t y, uint32_t x, const tap_list *taps)
{
    const kws_int8_shape in = layer->in;
    const uint32_t padding = taps->padding, step = (uint32_t)layer->dilation.x;
    const uint32_t left = x * (uint32_t)layer->stride.x - (uint32_t)layer->padding.x;
    const uint32_t right = left + (uint32_t)layer->kernel.x * step;
    uint32_t *offset = taps->offsets, row = y * (uint32_t)layer->stride.y - (uint32_t)layer->padding.y;
    /* A row or column before the first wraps round, and so lies outside too. */
    for (int32_t rows = layer->kernel.y; rows; rows--, row += (uint32_t)layer->dilation.y) {
        uint32_t start = layer->input + row * in.width * in.channels, width = row < in.height ? in.width : 0;
        for (uint32_t column = left; column != right; column += step)
            *offset++ = column < width ? start + column * in.channels : padding;
    }
}

/* The patch of the pixel at y, x if it lies in one piece in the input, or else NULL. */
static const int8_t *patch_in_place(const kws_int8_layer *layer, const int8_t *arena, uint32_t y, uint32_t x)
{
    int32_t top = (int32_t)y * layer->stride.y - layer->padding.y, height = (int32_t)layer->in.height;
    int32_t left = (int32_t)x * layer->stride.x - layer->padding.x, width = (int32_t)layer->in.width;
    if (layer->groups > 1 || layer->dilation.y > 1 || layer->dilation.x > 1 ||
        (layer->kernel.y > 1 && layer->kernel.x != width))
        return NULL;
    if (top < 0 || left < 0 || top + layer->kernel.y > height || left + layer->kernel.x > width)
        return NULL;
    return arena + layer->input + (uint32_t)(top * width + left) * layer->in.channels;
}

KWS_INT8_APART void copy_patch(const int8_t *arena, const tap_list *taps, uint32_t channels, int8_t *patch)
{
    const uint32_t *offset = taps->offsets, *end = offset + taps->count;
    if (channels == 1) {
        do
            *patch++ = arena[*offset++];
        while (offset != end);
    }
    for (; offset != end; patch += channels)
        memcpy(patch, arena + *offset++, channels);
}

KWS_INT8_APART const uint32_t *dot_products(const uint32_t *weights, const uint32_t *ready, uint32_t size,
                                            uint32_t start, uint32_t *sums, uint32_t count)
{
    const uint32_t *end = sums + count;
    do
        weights = four_dot_products(weights, ready, size, start, sums);
    while ((sums += 4) < end);
    return weights;
}

void kws_int8_convolution(const kws_int8_layer *layer, int8_t *arena, uint32_t *scratch)
{
    const tap_list taps = open_taps(layer, arena, scratch);
    const uint32_t inputs = layer->in.channels / layer->groups, outputs = layer->out.channels / layer->groups;
    const uint32_t size = rounded_up(taps.count * inputs, 8);
    uint32_t *ready = taps.spare, *sums = ready + size / 2;
    /* The copy is not needed once it is prepared, so the sums may take its place. */
    int8_t *copy = (int8_t *)sums, *out = arena + layer->output;
    for (uint32_t y = 0; y < layer->out.height; y++) {
        for (uint32_t x = 0; x < layer->out.width; x++) {
            const uint32_t *weights = layer->weights;
            const int8_t *in_place = patch_in_place(layer, arena, y, x);
            if (!in_place)
                find_taps(layer, y, x, &taps);
            for (uint32_t group = 0; group < layer->groups; group++, out += outputs) {
                if (!in_place)
                    copy_patch(arena + group * inputs, &taps, inputs, copy);
                uint32_t total = prepare_patch(in_place ? in_place : copy, size, ready);
                weights = dot_products(weights, ready, size, 0 - 128 * total, sums, outputs);
                requantise(layer, group * outputs, outputs, sums, out);
            }
        }
    }
}

KWS_INT8_APART void depthwise_sums(const uint32_t *weights, const int8_t *arena, const tap_list *taps,
                                   uint32_t channels)
{
    const uint32_t *first = taps->offsets, *end = first + taps->count;
    const int8_t *last = arena + channels;
    uint32_t *sums = taps->spare;
    do {
        uint32_t four[4] = {0, 0, 0, 0};
        const uint32_t *offset = first;
        do
            four_products(arena + *offset++, weights++, four);
        while (offset != end);
        sums[0] = four[0], sums[1] = four[1], sums[2] = four[2], sums[3] = four[3];
        sums += 4;
    } while ((arena += 4) < last);
}

void kws_int8_depthwise(const kws_int8_layer *layer, int8_t *arena, uint32_t *scratch)
{
    const tap_list taps = open_taps(layer, arena, scratch);
    const uint32_t channels = layer->out.channels;
    int8_t *out = arena + layer->output;
    for (uint32_t y = 0; y < layer->out.height; y++) {
        for (uint32_t x = 0; x < layer->out.width; x++, out += channels) {
            find_taps(layer, y, x, &taps);
            depthwise_sums(layer->weights, arena, &taps, channels);
            requantise(layer, 0, channels, taps.spare, out);
        }
    }
}

void kws_int8_mean(const kws_int8_layer *layer, int8_t *arena, uint32_t *scratch)
{
    const uint32_t channels = layer->in.channels, size = size_of(&layer->in);
    for (uint32_t channel = 0; channel < channels; channel++) {
        const int8_t *in = arena + layer->input + channel;
        uint32_t sum = 0;
        for (uint32_t place = 0; place < size; place += channels)
            sum += (uint32_t)in[place];
        scratch[channel] = sum;
    }
    requantise(layer, 0, channels, scratch, arena + layer->output);
}

static int8_t average(const int8_t *in, const uint32_t *offsets, int32_t count)
{
    int32_t sum = 0;
    for (int32_t tap = 0; tap < count; tap++)
        sum += in[offsets[tap]];
    return count ? (int8_t)((sum < 0 ? sum - count / 2 : sum + count / 2) / count) : 0;
}

static int8_t largest(const int8_t *in, const uint32_t *offsets, int32_t count)
{
    int8_t most = -128;
    for (int32_t tap = 0; tap < count; tap++)
        if (in[offsets[tap]] > most)
            most = in[offsets[tap]];
    return most;
}

static void pool(const kws_int8_layer *layer, int8_t *arena, uint32_t *scratch,
                 int8_t combine(const int8_t *, const uint32_t *, int32_t))
{
    const tap_list taps = open_taps(layer, arena, scratch);
    int8_t *out = arena + layer->output;
    for (uint32_t y = 0; y < layer->out.height; y++) {
        for (uint32_t x = 0; x < layer->out.width; x++) {
            int32_t inside = 0;
            find_taps(layer, y, x, &taps);
            for (uint32_t tap = 0; tap < taps.count; tap++)
                if (taps.offsets[tap] != taps.padding)
                    taps.offsets[inside++] = taps.offsets[tap];
            for (uint32_t channel = 0; channel < layer->out.channels; channel++)
                *out++ = combine(arena + channel, taps.offsets, inside);
        }
    }
}

void kws_int8_average_pool(const kws_int8_layer *layer, int8_t *arena, uint32_t *scratch)
{
    pool(layer, arena, scratch, average);
}

void kws_int8_max_pool(const kws_int8_layer *layer, int8_t *arena, uint32_t *scratch)
{
    pool(layer, arena, scratch, largest);
}

/* An add's inputs are scaled by a half at most. Its tables write a half as just under 1 with a shift of 0. */
KWS_INT8_INLINE int32_t add_term(int32_t byte, kws_int8_channel how, int32_t shift)
{
    return (nearly_shrunk((uint32_t)(byte + how.bias) << ADD_HEADROOM, how.multiplier, shift) + 1) >> 1;
}

void kws_int8_add(const kws_int8_layer *layer, int8_t *arena, uint32_t *scratch)
{
    const int8_t *first = arena + layer->input, *second = arena + layer->other;
    const kws_int8_channel first_how = layer->channels[0], second_how = layer->channels[1];
    const int32_t first_shift = layer->shifts[0], second_shift = layer->shifts[1];
    const int32_t multiplier = layer->channels[2].multiplier, shift = layer->shifts[2];
    const int32_t rounding = 2 * layer->output_zero + 1;
    int8_t *out = arena + layer->output, *end = out + size_of(&layer->out);
    do {
        int32_t sum = add_term(*first++, first_how, first_shift) + add_term(*second++, second_how, second_shift);
        *scratch = (uint32_t)sum;
        if (shift >= 0)
            *out = saturated_half(nearly_shrunk(*scratch, multiplier, shift) + rounding);
        else
            requantise(layer, 2, 1, scratch, out);
    } while (++out != end);
}

void kws_int8_gather(const kws_int8_layer *layer, int8_t *arena, uint32_t *scratch)
{
    const uint32_t *place = layer->weights, *end = place + size_of(&layer->out);
    const int8_t *in = arena + layer->input, zero = layer->input_zero;
    int8_t *out = arena + layer->output;
    (void)scratch;
    for (; place != end; place++)
        *out++ = *place ? in[*place - 1] : zero;
}

/* 1 / (1 + value), of fractions of 2^31, by three steps of Newton's division from 48/17 - 32/17 * half. */
static int32_t inverse_of_one_plus(uint32_t value)
{
    int32_t half = (int32_t)((value + 0x80000000u) >> 1);
    int32_t guess = 1515870810 + product(half, -1010580540);
    for (int step = 0; step < 3; step++)
        guess += 4 * product(guess, 0x20000000 - product(half, guess));
    return guess < 0x40000000 ? 2 * guess : INT32_MAX;
}

void kws_int8_softmax(const kws_int8_layer *layer, int8_t *arena, uint32_t *scratch)
{
    const int8_t *in = arena + layer->input;
    const uint32_t size = size_of(&layer->in);
    int32_t most = -128, bits = 32;
    uint32_t total = 0;
    (void)scratch;
    for (uint32_t i = 0; i < size; i++)
        most = in[i] > most ? in[i] : most;
    for (uint32_t i = 0; i < size; i++)
        total += (uint32_t)halved((int32_t)layer->weights[most - in[i]], SOFTMAX_SUM_BITS);
    for (; total < 0x80000000u; bits--)
        total *= 2;
    int32_t inverse = inverse_of_one_plus(total - 0x80000000u);
    for (uint32_t i = 0; i < size; i++) {
        int32_t share = product(inverse, (int32_t)layer->weights[most - in[i]]);
        arena[layer->output + i] = saturated(halved(share, bits + SOFTMAX_SUM_BITS - 9) - 128);
    }
}

void kws_int8_sigmoid(const kws_int8_layer *layer, int8_t *arena, uint32_t *scratch)
{
    const int8_t *table = (const int8_t *)layer->weights + 128, *in = arena + layer->input;
    int8_t *out = arena + layer->output, *end = out + size_of(&layer->out);
    (void)scratch;
    while (out != end)
        *out++ = table[*in++];
}
