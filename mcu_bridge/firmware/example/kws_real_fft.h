/*
 * An FFT of real input, in place, of the size in model/kws_fft_tables.h. It is a header so that one source serves
 * both arithmetics: define KWS_FFT_FIXED_POINT as 0 or 1 first.
 *
 * In fixed point nothing is scaled on the way, so the magnitudes of the samples must add up to less than 2^30.
 */

#ifndef KWS_REAL_FFT_H
#define KWS_REAL_FFT_H

#include <stdint.h>

#include "kws_fft_tables.h"
#include "kws_inline.h"

#if KWS_FFT_FIXED_POINT
typedef int32_t kws_real;
#else
typedef float kws_real;
#endif

typedef struct {
    kws_real re, im;
} kws_complex;

/* The complex numbers that a transform needs. */
#define KWS_FFT_ROOM (KWS_FFT_POINTS + 1)

/* exp(-2 pi i turn / KWS_FFT_SIZE), for up to half a circle. */
KWS_INLINE kws_complex kws_near_twiddle(uint32_t turn)
{
    return (kws_complex){kws_fft_twiddles[turn], kws_fft_twiddles[turn + KWS_FFT_SINE_OFFSET]};
}

KWS_INLINE kws_complex kws_twiddle(uint32_t turn)
{
    if (turn <= KWS_FFT_SIZE / 2)
        return kws_near_twiddle(turn);
    kws_complex mirrored = kws_near_twiddle(KWS_FFT_SIZE - turn);
    return (kws_complex){mirrored.re, -mirrored.im};
}

KWS_INLINE kws_complex kws_rotate(kws_complex value, kws_complex by)
{
#if KWS_FFT_FIXED_POINT
    /* The exact product over 2^15, in halves, since a Cortex-M0 keeps only 32 bits of one. */
    int32_t low_re = value.re & 0x7fff, low_im = value.im & 0x7fff;
    int32_t re = (low_re * by.re - low_im * by.im) >> 15, im = (low_re * by.im + low_im * by.re) >> 15;
    int32_t high_re = value.re >> 15, high_im = value.im >> 15;
    return (kws_complex){re + high_re * by.re - high_im * by.im, im + high_re * by.im + high_im * by.re};
#else
    return (kws_complex){value.re * by.re - value.im * by.im, value.re * by.im + value.im * by.re};
#endif
}

KWS_INLINE void kws_butterfly(kws_complex *at, uint32_t span, kws_complex b, kws_complex c, kws_complex d)
{
    kws_complex a = at[0];
    kws_complex even = {a.re + c.re, a.im + c.im}, odd = {b.re + d.re, b.im + d.im};
    at[0] = (kws_complex){even.re + odd.re, even.im + odd.im};
    at[2 * span] = (kws_complex){even.re - odd.re, even.im - odd.im};
    even = (kws_complex){a.re - c.re, a.im - c.im}, odd = (kws_complex){b.im - d.im, d.re - b.re};
    at[span] = (kws_complex){even.re + odd.re, even.im + odd.im};
    at[3 * span] = (kws_complex){even.re - odd.re, even.im - odd.im};
}

/* Each pass joins transforms of `span` points. `stride` is the turn between the outputs of a joined one. */
static inline void kws_pass_of_four(kws_complex *work, uint32_t span, uint32_t stride)
{
    for (uint32_t first = 0; first < KWS_FFT_POINTS; first += 4 * span) {
        kws_complex *at = work + first;
        kws_butterfly(at, span, at[span], at[2 * span], at[3 * span]);
    }
    for (uint32_t point = 1, turn = stride; point < span; point++, turn += stride) {
        kws_complex once = kws_near_twiddle(turn), twice = kws_near_twiddle(2 * turn), thrice = kws_twiddle(3 * turn);
        for (uint32_t first = point; first < KWS_FFT_POINTS; first += 4 * span) {
            kws_complex *at = work + first;
            kws_butterfly(at, span, kws_rotate(at[span], once), kws_rotate(at[2 * span], twice),
                          kws_rotate(at[3 * span], thrice));
        }
    }
}

static inline void kws_odd_pass(kws_complex *work, uint32_t span, uint32_t stride, uint32_t radix)
{
    kws_complex parts[KWS_FFT_LARGEST_ODD_RADIX];
    for (uint32_t first = 0; first < KWS_FFT_POINTS; first += radix * span) {
        for (uint32_t point = 0; point < span; point++) {
            for (uint32_t j = 0; j < radix; j++)
                parts[j] = work[first + point + j * span];
            for (uint32_t output = point; output < radix * span; output += span) {
                kws_complex sum = parts[0];
                for (uint32_t j = 1, turn = 0; j < radix; j++) {
                    turn += output * stride;
                    turn -= turn < KWS_FFT_SIZE ? 0 : KWS_FFT_SIZE;
                    kws_complex term = kws_rotate(parts[j], kws_twiddle(turn));
                    sum = (kws_complex){sum.re + term.re, sum.im + term.im};
                }
                work[first + output] = sum;
            }
        }
    }
}

/* Parts the spectra of the even and the odd samples, and joins them as one of twice the size. */
static inline void kws_untangle(kws_complex *work)
{
    work[KWS_FFT_POINTS] = work[0];
    for (uint32_t k = 0; k <= KWS_FFT_POINTS / 2; k++) {
        kws_complex a = work[k], b = work[KWS_FFT_POINTS - k];
        kws_complex even = {a.re + b.re, a.im - b.im};
        kws_complex odd = kws_rotate((kws_complex){a.im + b.im, b.re - a.re}, kws_near_twiddle(k));
        work[KWS_FFT_POINTS - k] = (kws_complex){even.re - odd.re, odd.im - even.im};
        work[k] = (kws_complex){even.re + odd.re, even.im + odd.im};
    }
}

/* Sets samples 2 * pair and 2 * pair + 1 of the input. An even size packs them in one point. */
KWS_INLINE void kws_fft_set_pair(kws_complex *work, uint32_t pair, kws_real first, kws_real second)
{
    if (KWS_FFT_GAIN == 2) {
        work[kws_fft_places[pair]] = (kws_complex){first, second};
        return;
    }
    work[kws_fft_places[2 * pair]] = (kws_complex){first, 0};
    if (2 * pair + 1 < KWS_FFT_POINTS)
        work[kws_fft_places[2 * pair + 1]] = (kws_complex){second, 0};
}

/* Transforms the first `pairs`, followed by zeros. work[k] becomes KWS_FFT_GAIN times bin k, up to half the size. */
static inline void kws_real_fft(kws_complex *work, uint32_t pairs)
{
    for (uint32_t pair = pairs; 2 * pair < KWS_FFT_SIZE; pair++)
        kws_fft_set_pair(work, pair, 0, 0);

    uint32_t span = 1 + KWS_FFT_PASSES_OF_TWO, stride = KWS_FFT_SIZE / span;
    for (kws_complex *at = work; KWS_FFT_PASSES_OF_TWO && at < work + KWS_FFT_POINTS; at += 2) {
        kws_complex a = at[0], b = at[1];
        at[0] = (kws_complex){a.re + b.re, a.im + b.im};
        at[1] = (kws_complex){a.re - b.re, a.im - b.im};
    }
    for (int pass = 0; pass < KWS_FFT_PASSES_OF_FOUR; pass++, span *= 4)
        kws_pass_of_four(work, span, stride /= 4);
    for (int pass = 0; pass < KWS_FFT_ODD_PASSES; span *= kws_fft_odd_radices[pass++])
        kws_odd_pass(work, span, stride /= kws_fft_odd_radices[pass], kws_fft_odd_radices[pass]);
    if (KWS_FFT_GAIN == 2)
        kws_untangle(work);
}

#endif
