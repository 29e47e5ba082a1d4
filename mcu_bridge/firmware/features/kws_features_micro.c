/*
 * One frame with the integers that TensorFlow Lite Micro's microfrontend gives, on any core. Each rounding and
 * wrap-around is needed for that; frontend_dsp/micro/ takes the same steps.
 */

#include "kws_one_frame.h"

#if KWS_FEATURES_ARE_MICRO

#include <string.h>

#include "kws_feature_tables.h"

#define POINTS (KWS_FE_FFT_SIZE / 2)
#define NOISE_BITS 14
#define SNR_BITS 12
#define PCAN_OUTPUT_BITS 6
#define LN2 45426u /* With 16 fractional bits. */

typedef struct {
    int32_t re, im;
} pair;

static union {
    struct {
        int16_t re, im;
    } point;
    uint32_t power;
} work[POINTS + 1];
static uint32_t noise[KWS_FEATURE_COUNT];

void kws_forget_noise(void)
{
    memset(noise, 0, sizeof noise);
}

KWS_INLINE int32_t rounded(int32_t product)
{
    return (product + (1 << 14)) >> 15;
}

KWS_INLINE pair divided(int32_t re, int32_t im, int32_t divisor)
{
    return (pair){rounded(re * (32767 / divisor)), rounded(im * (32767 / divisor))};
}

KWS_INLINE pair share_of(uint32_t index, int32_t radix)
{
    return divided(work[index].point.re, work[index].point.im, radix);
}

KWS_INLINE pair rotated(pair value, pair by)
{
    return (pair){rounded(value.re * by.re - value.im * by.im), rounded(value.re * by.im + value.im * by.re)};
}

KWS_INLINE pair twiddle(uint32_t turn)
{
    return (pair){kws_fe_cosines[turn], kws_fe_cosines[turn + KWS_FE_FFT_SIZE / 4]};
}

KWS_INLINE void store(uint32_t index, int32_t re, int32_t im)
{
    work[index].point.re = (int16_t)re;
    work[index].point.im = (int16_t)im;
}

/* Writes the FFT's input, and returns the shift that brought it up to full scale. */
static int32_t window_frame(const int16_t *samples)
{
    uint32_t reached = 0;
    memset(work, 0, sizeof work);
    for (uint32_t i = 0; i < KWS_FE_FRAME_SIZE; i++) {
        int16_t value = (int16_t)((samples[i] * kws_fe_window[i]) >> 12);
        uint32_t place = kws_fe_places[i / 2];
        *(i % 2 ? &work[place].point.im : &work[place].point.re) = value;
        reached |= (uint32_t)(value < 0 ? -value : value);
    }
    int32_t shift = 15 - kws_bit_length(reached & 0x7fff); /* -32768 has no magnitude in 16 bits. */
    for (uint32_t i = 0; i < POINTS; i++)
        store(i, work[i].point.re * (1 << shift), work[i].point.im * (1 << shift));
    return shift;
}

static void transform(void)
{
    for (uint32_t at = 0; KWS_FE_PASSES_OF_TWO && at < POINTS; at += 2) {
        pair a = share_of(at, 2), b = share_of(at + 1, 2);
        store(at, a.re + b.re, a.im + b.im);
        store(at + 1, a.re - b.re, a.im - b.im);
    }
    uint32_t span = 1 + KWS_FE_PASSES_OF_TWO;
    for (uint32_t stride = KWS_FE_FFT_SIZE / 4 / span; span < POINTS; span *= 4, stride /= 4) {
        for (uint32_t point = 0, turn = 0; point < span; point++, turn += stride) {
            pair once = twiddle(turn), twice = twiddle(2 * turn), thrice = twiddle(3 * turn);
            for (uint32_t at = point; at < POINTS; at += 4 * span) {
                pair a = share_of(at, 4), b = rotated(share_of(at + span, 4), once);
                pair c = rotated(share_of(at + 2 * span, 4), twice), d = rotated(share_of(at + 3 * span, 4), thrice);
                store(at, a.re + c.re + (b.re + d.re), a.im + c.im + (b.im + d.im));
                store(at + span, a.re - c.re + (b.im - d.im), a.im - c.im - (b.re - d.re));
                store(at + 2 * span, a.re + c.re - (b.re + d.re), a.im + c.im - (b.im + d.im));
                store(at + 3 * span, a.re - c.re - (b.im - d.im), a.im - c.im + (b.re - d.re));
            }
        }
    }
}

KWS_INLINE uint32_t power_of_half(int32_t re, int32_t im)
{
    return (uint32_t)((re >> 1) * (re >> 1)) + (uint32_t)((im >> 1) * (im >> 1));
}

/* The real signal's bins, from the complex transform's points k and -k. No band takes bin 0. */
static void measure_bins(void)
{
    pair first = share_of(0, 2);
    work[POINTS].power = power_of_half(2 * first.re - (int16_t)(2 * first.im), 0);
    for (uint32_t k = 1; k <= POINTS / 2; k++) {
        pair a = share_of(k, 2), b = divided(work[POINTS - k].point.re, (int16_t)-work[POINTS - k].point.im, 2);
        pair even = {a.re + b.re, a.im + b.im};
        pair odd = rotated((pair){a.re - b.re, a.im - b.im}, twiddle(k + KWS_FE_FFT_SIZE / 4));
        odd = (pair){(int16_t)odd.re, (int16_t)odd.im};
        work[k].power = power_of_half(even.re + odd.re, even.im + odd.im);
        work[POINTS - k].power = power_of_half(even.re - odd.re, odd.im - even.im);
    }
}

static uint32_t nearest_root(uint64_t square)
{
    uint64_t root = 0, rest = square, bit = (uint64_t)1 << (square >> 32 ? 62 : 30);
    for (; bit; bit >>= 2) {
        if (rest >= root + bit) {
            rest -= root + bit;
            root += 2 * bit;
        }
        root >>= 1;
    }
    root += rest > root;
    return square >> 32 || root <= 0xffff ? (uint32_t)root : 0xffff;
}

/* The `bits` bits after the leading one of `value`, which is `length` bits long. */
KWS_INLINE int32_t fraction_of(uint32_t value, int32_t length, int32_t bits)
{
    return (int32_t)(value << (32 - length) << 1 >> (32 - bits));
}

static uint32_t without_noise(uint32_t amplitude, int band)
{
    uint32_t scaled = amplitude << KWS_FE_NOISE_SMOOTHING_BITS;
    uint64_t share = band % 2 ? KWS_FE_NOISE_ODD_SHARE : KWS_FE_NOISE_EVEN_SHARE;
    noise[band] = (uint32_t)((scaled * share + noise[band] * ((1 << NOISE_BITS) - share)) >> NOISE_BITS);
    if (!KWS_FE_REDUCES_NOISE)
        return amplitude;
    uint32_t least = (uint32_t)(((uint64_t)amplitude * KWS_FE_NOISE_LEAST_SHARE) >> NOISE_BITS);
    uint32_t left = scaled > noise[band] ? (scaled - noise[band]) >> KWS_FE_NOISE_SMOOTHING_BITS : 0;
    return left > least ? left : least;
}

static uint32_t gain_at(uint32_t estimate)
{
    if (!estimate)
        return KWS_FE_PCAN_GAIN_IN_SILENCE;
    int32_t length = kws_bit_length(estimate), step = fraction_of(estimate, length, 10);
    const int16_t *parabola = kws_fe_pcan_parabolas + 3 * (length - 1);
    uint32_t rise = (uint32_t)(((parabola[2] * step) >> 5) + parabola[1] * 32) * (uint32_t)step;
    return (uint32_t)(int16_t)(parabola[0] + ((int32_t)(rise + (1 << 14)) >> 15));
}

static uint32_t controlled(uint32_t signal, uint32_t estimate)
{
    uint32_t snr = (uint32_t)(((uint64_t)signal * gain_at(estimate)) >> KWS_FE_PCAN_SHIFT);
    if (snr < 2 << SNR_BITS)
        return (snr * snr) >> (2 + 2 * SNR_BITS - PCAN_OUTPUT_BITS);
    return (snr >> (SNR_BITS - PCAN_OUTPUT_BITS)) - (1 << PCAN_OUTPUT_BITS);
}

static uint32_t logarithm(uint32_t signal)
{
    signal = signal << KWS_FE_CORRECTION_UP >> KWS_FE_CORRECTION_DOWN;
    if (!signal)
        return 0;
    int32_t length = kws_bit_length(signal), fraction = fraction_of(signal, length, 16);
    int32_t below = kws_fe_log_excess[fraction >> 9], above = kws_fe_log_excess[(fraction >> 9) + 1];
    int32_t binary = (length - 1) * 65536 + fraction + below + (((above - below) * (fraction & 0x1ff)) >> 16);
    uint32_t natural = (uint32_t)(((uint64_t)binary * LN2 + 0x8000) >> 16);
    return (natural + (0x8000 >> KWS_FE_LOG_SHIFT)) >> (16 - KWS_FE_LOG_SHIFT);
}

void kws_one_frame(const int16_t *samples, int32_t *features)
{
    int32_t shift = window_frame(samples);
    transform();
    measure_bins();
    const uint16_t *weight = kws_fe_weights;
    for (int band = 0; band < KWS_FEATURE_COUNT; band++) {
        uint64_t energy = 0;
        for (uint32_t bin = kws_fe_first_bins[band], end = bin + kws_fe_bin_counts[band]; bin < end; bin++, weight++)
            energy += ((uint64_t)((work[bin].power >> 16) * *weight) << 16) + (work[bin].power & 0xffff) * *weight;
        uint32_t signal = without_noise(nearest_root(energy) >> shift, band);
        if (KWS_FE_HAS_PCAN)
            signal = controlled(signal, noise[band]);
        signal = KWS_FE_HAS_LOG ? logarithm(signal) : signal < 0xffff ? signal : 0xffff;
        if (KWS_FE_GIVES_INT8) {
            signal = (signal * 256 + KWS_FE_INT8_SPAN / 2) / KWS_FE_INT8_SPAN;
            features[band] = (int32_t)(signal < 255 ? signal : 255) - 128;
        } else {
            features[band] = (int32_t)signal;
        }
    }
}

#endif
