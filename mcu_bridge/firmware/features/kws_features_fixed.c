/*
 * One frame in integers, for a core with no FPU. frontend_dsp/spotter/fixed_point.py takes the same steps.
 *
 * Each frame is scaled to fill the FFT's range, and from there to the logarithm each value has its own exponent, so
 * that quiet audio is computed as finely as loud. Negative numbers are taken to shift right arithmetically.
 */

#include "kws_one_frame.h"

#if KWS_FE_IS_FIXED

#define KWS_FFT_FIXED_POINT 1
#include "kws_feature_tables.h"
#include "kws_real_fft.h"

#define IS_SHAPED (KWS_FE_LOOKBACK || KWS_FE_REMOVES_DC || KWS_FE_EMPHASIZES_FRAME)
#define ENERGY_DROPPED_BITS 6
#define ZERO_EXPONENT (-1000)

/* mantissa * 2^exponent, with the mantissa below 2^31. */
typedef struct {
    uint32_t mantissa;
    int32_t exponent;
} wide;

static kws_complex work[KWS_FFT_ROOM];
static int32_t levels[KWS_FE_N_LEVELS];

/* value * factor / 2^15, rounded down, without a 64-bit product. */
KWS_INLINE int32_t times(int32_t value, int32_t factor)
{
    return (value >> 15) * factor + (((value & 0x7fff) * factor) >> 15);
}

/* The same over 2^16, for a mantissa. */
KWS_INLINE uint32_t weighted(uint32_t mantissa, uint32_t weight)
{
    return (mantissa >> 16) * weight + (((mantissa & 0xffff) * weight) >> 16);
}

KWS_INLINE uint32_t shifted_down(uint32_t value, int32_t bits)
{
    return bits < 32 ? value >> bits : 0;
}

/* With a mantissa of 31 bits, unless it is 0. */
static wide widened(uint64_t value, int32_t exponent)
{
    if (!value)
        return (wide){0, ZERO_EXPONENT};
    for (; value >> 31; exponent++)
        value >>= 1;
    int32_t spare = 31 - kws_bit_length((uint32_t)value);
    return (wide){(uint32_t)value << spare, exponent - spare};
}

/* The fractional bits that this frame's samples have room for. Pre-emphasis and DC removal may each double them. */
static int32_t fraction_bits(const int16_t *samples)
{
    if (!IS_SHAPED)
        return 15;
    uint32_t reached = 0;
    for (int i = -KWS_FE_LOOKBACK; i < KWS_FE_FRAME_SIZE; i++)
        reached |= (uint32_t)(samples[i] ^ (samples[i] >> 15));
    return 28 - kws_bit_length(reached);
}

KWS_INLINE int32_t emphasized(const int16_t *at, int32_t one)
{
    return at[0] * one - times(at[-KWS_FE_LOOKBACK] * one, KWS_FE_SIGNAL_EMPHASIS);
}

static int32_t mean_of(const int16_t *samples, int32_t one)
{
    int64_t sum = 0;
    for (int i = 0; i < KWS_FE_FRAME_SIZE; i++)
        sum += emphasized(samples + i, one);
    return (int32_t)(sum / KWS_FE_FRAME_SIZE);
}

static wide frame_energy(const int16_t *samples, int32_t bits, int32_t mean)
{
    uint64_t sum = 0;
    for (int i = 0; i < KWS_FE_FRAME_SIZE; i++) {
        int64_t sample = (emphasized(samples + i, 1 << bits) - mean) >> ENERGY_DROPPED_BITS;
        sum += (uint64_t)(sample * sample);
    }
    wide energy = widened(sum, 2 * (ENERGY_DROPPED_BITS - bits));
    return widened(weighted(energy.mantissa, KWS_FE_FRAME_ENERGY_WEIGHT),
                   energy.exponent + KWS_FE_FRAME_ENERGY_EXPONENT);
}

KWS_INLINE int32_t windowed(const int16_t *samples, uint32_t i, int32_t one, int32_t mean)
{
    if (!IS_SHAPED)
        return samples[i] * (int32_t)kws_fe_window[i];
    int32_t previous = samples[i ? i - 1 : 0] * one - mean;
    return times(emphasized(samples + i, one) - mean - times(previous, KWS_FE_FRAME_EMPHASIS), kws_fe_window[i]);
}

/* Returns a number with as many bits as the larger of the two. */
KWS_INLINE uint32_t set_pair(uint32_t pair, int32_t first, int32_t second)
{
    kws_fft_set_pair(work, pair, first, second);
    return (uint32_t)((first ^ (first >> 31)) | (second ^ (second >> 31)));
}

/* Writes the FFT's input, and returns the bits by which that was shifted down. */
static int32_t window_frame(const int16_t *samples, int32_t one, int32_t mean)
{
    uint32_t reached = 0;
    for (uint32_t pair = 0; pair < KWS_FE_WINDOWED / 2; pair++)
        reached |= set_pair(pair, windowed(samples, 2 * pair, one, mean), windowed(samples, 2 * pair + 1, one, mean));
    if (KWS_FE_WINDOWED % 2)
        reached |= set_pair(KWS_FE_WINDOWED / 2, windowed(samples, KWS_FE_WINDOWED - 1, one, mean), 0);

    int32_t excess = kws_bit_length(reached) - KWS_FE_FFT_INPUT_BITS;
    int32_t down = excess > 0 ? excess : 0, factor = 1 << (down - excess);
    for (uint32_t point = 0; point * KWS_FFT_GAIN < KWS_FE_WINDOWED; point++) {
        kws_complex *at = work + kws_fft_places[point];
        *at = (kws_complex){(at->re >> down) * factor, (at->im >> down) * factor};
    }
    return excess;
}

/* Replaces each bin by its power or magnitude: the mantissa in `re`, the exponent in `im`. */
static void measure_bins(void)
{
    for (kws_complex *bin = work + KWS_FE_FIRST_BIN; bin < work + KWS_FE_END_BIN; bin++) {
        uint32_t re = (uint32_t)(bin->re < 0 ? -bin->re : bin->re), im = (uint32_t)(bin->im < 0 ? -bin->im : bin->im);
        int32_t bits = kws_bit_length(re | im);
        re = re << (31 - bits) >> 16;
        im = im << (31 - bits) >> 16;
        int32_t square = (int32_t)(re * re + im * im);
        if (KWS_FE_POWER == 2) {
            *bin = (kws_complex){square, 2 * (bits - 15)};
        } else {
            int32_t below = kws_fe_roots[square >> 24], above = kws_fe_roots[(square >> 24) + 1];
            *bin = (kws_complex){(below << 15) + (above - below) * (square >> 9 & 0x7fff), bits - 30};
        }
    }
}

static wide band_energy(const kws_complex *first, const uint16_t *weight, uint32_t count, int32_t exponent)
{
    int32_t top = ZERO_EXPONENT;
    for (const kws_complex *bin = first; bin != first + count; bin++)
        top = bin->im > top ? bin->im : top;
    uint64_t sum = 0;
    for (const kws_complex *bin = first; bin != first + count; bin++)
        sum += weighted(shifted_down((uint32_t)bin->re, top - bin->im), *weight++);
    return widened(sum, top + exponent);
}

/* log2 with 16 fractional bits, or the energy itself in the tables' unit. */
static int32_t level_of(wide energy)
{
    if (!KWS_FE_HAS_LOG) {
        int32_t excess = KWS_FE_LEVEL_EXPONENT - energy.exponent;
        return (int32_t)shifted_down(energy.mantissa, excess > 0 ? excess : 0);
    }
    int32_t top = energy.exponent > KWS_FE_OFFSET_EXPONENT ? energy.exponent : KWS_FE_OFFSET_EXPONENT;
    energy = widened(shifted_down(energy.mantissa, top - energy.exponent) +
                         shifted_down(KWS_FE_OFFSET_MANTISSA, top - KWS_FE_OFFSET_EXPONENT),
                     top);
    int32_t fraction = energy.mantissa >> 14 & 0xffff;
    int32_t below = kws_fe_log_excess[fraction >> 9], above = kws_fe_log_excess[(fraction >> 9) + 1];
    int32_t excess = below + (((above - below) * (fraction & 0x1ff)) >> 9);
    int32_t level = (energy.exponent + 30) * 65536 + fraction + excess + 1; /* 1 for the two roundings down. */
    return level > KWS_FE_LEVEL_FLOOR ? level : KWS_FE_LEVEL_FLOOR;
}

static void measure_bands(int32_t exponent)
{
    const uint16_t *weights = kws_fe_weights;
    for (int band = 0; band < KWS_FE_N_BANDS; weights += kws_fe_bin_counts[band++]) {
        int32_t level = level_of(band_energy(work + kws_fe_first_bins[band], weights, kws_fe_bin_counts[band],
                                             exponent + kws_fe_band_exponents[band]));
        if (band < KWS_FE_N_MELS && (level > KWS_FE_LEVEL_LIMIT || level < -KWS_FE_LEVEL_LIMIT))
            level = level < 0 ? -KWS_FE_LEVEL_LIMIT : KWS_FE_LEVEL_LIMIT;
        levels[band] = level;
    }
}

static int64_t mixed(int feature)
{
    if (!KWS_FE_MIXES)
        return levels[feature];
    if (KWS_FE_N_LEVELS > KWS_FE_N_MELS && feature == 0)
        return levels[KWS_FE_N_LEVELS - 1];
    int64_t sum = 0;
    for (int band = 0; band < KWS_FE_N_MELS; band++)
        sum += times(levels[band], kws_fe_mixing[feature * KWS_FE_N_MELS + band]);
    return sum;
}

void kws_one_frame(const int16_t *samples, int32_t *features)
{
    int32_t bits = fraction_bits(samples), mean = KWS_FE_REMOVES_DC ? mean_of(samples, 1 << bits) : 0;
    int32_t exponent = window_frame(samples, 1 << bits, mean) - bits;
    kws_real_fft(work, (KWS_FE_WINDOWED + 1) / 2);
    measure_bins();
    measure_bands(KWS_FE_POWER * exponent);
    if (KWS_FE_N_LEVELS > KWS_FE_N_BANDS)
        levels[KWS_FE_N_LEVELS - 1] = level_of(frame_energy(samples, bits, mean));
    for (int k = 0; k < KWS_FEATURE_COUNT; k++)
        features[k] = (int32_t)((mixed(k) * kws_fe_gains[k]) >> KWS_FE_GAIN_SHIFT) + kws_fe_biases[k];
}

#endif
