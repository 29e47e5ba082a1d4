/* One frame in float32, for a core with an FPU. */

#include "kws_one_frame.h"

#if KWS_FE_IS_FLOAT

#include <math.h>
#include <string.h>

#define KWS_FFT_FIXED_POINT 0
#include "kws_feature_tables.h"
#include "kws_real_fft.h"

static kws_complex work[KWS_FFT_ROOM];
static float levels[KWS_FE_N_LEVELS];

KWS_INLINE float emphasized(const int16_t *at)
{
    return KWS_FE_LOOKBACK ? at[0] - KWS_FE_SIGNAL_EMPHASIS * at[-KWS_FE_LOOKBACK] : at[0];
}

static float mean_of(const int16_t *samples)
{
    float sum = 0;
    for (int i = 0; i < KWS_FE_FRAME_SIZE; i++)
        sum += emphasized(samples + i);
    return sum / KWS_FE_FRAME_SIZE;
}

static float frame_energy(const int16_t *samples, float mean)
{
    float sum = 0;
    for (int i = 0; i < KWS_FE_FRAME_SIZE; i++) {
        float sample = emphasized(samples + i) - mean;
        sum += sample * sample;
    }
    return sum * KWS_FE_FRAME_ENERGY_GAIN;
}

KWS_INLINE float windowed(const int16_t *samples, uint32_t i, float mean)
{
    float sample = emphasized(samples + i) - mean;
    if (KWS_FE_EMPHASIZES_FRAME)
        sample -= KWS_FE_FRAME_EMPHASIS * (samples[i ? i - 1 : 0] - mean);
    return sample * kws_fe_window[i];
}

static void measure_bands(void)
{
    for (kws_complex *bin = work + KWS_FE_FIRST_BIN; bin < work + KWS_FE_END_BIN; bin++) {
        float power = bin->re * bin->re + bin->im * bin->im;
        bin->re = KWS_FE_POWER == 2 ? power : sqrtf(power);
    }
    const float *weight = kws_fe_weights;
    for (int band = 0; band < KWS_FE_N_BANDS; band++) {
        const kws_complex *bin = work + kws_fe_first_bins[band];
        float sum = 0;
        for (const float *end = weight + kws_fe_bin_counts[band]; weight != end; bin++)
            sum += *weight++ * bin->re;
        levels[band] = sum;
    }
}

/* Of a positive, normal number. The C library's would bring errno, and with it up to a kilobyte of RAM. */
static float log2_of(float value)
{
    const uint32_t root_of_half = 0x3f3504f3, mantissa = 0x7fffff;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    int32_t octave = (int32_t)((bits + (0x3f800000 - root_of_half)) >> 23) - 127;
    bits = ((bits - root_of_half) & mantissa) + root_of_half;
    memcpy(&value, &bits, sizeof bits);
    /* The series of 2 atanh(ratio) / ln 2. */
    float ratio = (value - 1) / (value + 1), square = ratio * ratio;
    float series = 2.88539008f + square * (0.96179669f + square * (0.57707802f + square * 0.41219858f));
    return (float)octave + ratio * series;
}

static void to_levels(void)
{
    for (int i = 0; i < KWS_FE_N_LEVELS; i++) {
        float level = levels[i];
        if (KWS_FE_HAS_LOG) {
            level += KWS_FE_LOG_OFFSET;
            level = log2_of(level > KWS_FE_LOG_FLOOR ? level : KWS_FE_LOG_FLOOR);
        }
        if (i < KWS_FE_N_MELS && fabsf(level) > KWS_FE_LEVEL_LIMIT)
            level = level < 0 ? -KWS_FE_LEVEL_LIMIT : KWS_FE_LEVEL_LIMIT;
        levels[i] = level;
    }
}

static float mixed(int feature)
{
    if (!KWS_FE_MIXES)
        return levels[feature];
    if (KWS_FE_N_LEVELS > KWS_FE_N_MELS && feature == 0)
        return levels[KWS_FE_N_LEVELS - 1];
    float sum = 0;
    for (int band = 0; band < KWS_FE_N_MELS; band++)
        sum += kws_fe_mixing[feature * KWS_FE_N_MELS + band] * levels[band];
    return sum;
}

void kws_one_frame(const int16_t *samples, int32_t *features)
{
    float mean = KWS_FE_REMOVES_DC ? mean_of(samples) : 0;
    for (uint32_t pair = 0; pair < KWS_FE_WINDOWED / 2; pair++)
        kws_fft_set_pair(work, pair, windowed(samples, 2 * pair, mean), windowed(samples, 2 * pair + 1, mean));
    if (KWS_FE_WINDOWED % 2)
        kws_fft_set_pair(work, KWS_FE_WINDOWED / 2, windowed(samples, KWS_FE_WINDOWED - 1, mean), 0);
    kws_real_fft(work, (KWS_FE_WINDOWED + 1) / 2);
    measure_bands();
    if (KWS_FE_N_LEVELS > KWS_FE_N_BANDS)
        levels[KWS_FE_N_LEVELS - 1] = frame_energy(samples, mean);
    to_levels();
    for (int k = 0; k < KWS_FEATURE_COUNT; k++)
        features[k] = kws_nearest(mixed(k) * kws_fe_gains[k] + kws_fe_biases[k]);
}

#endif
