#include "kws_mfcc.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "kws_fft.h"
#include "kws_model.h"
#include "kws_tables.h"

#define FULL_SCALE 32768.0f
/* A last column holds the energy that replaces c0. */
#define HAS_ENERGY (KWS_N_DCT > 0 && !KWS_C0_DCT)
#define N_ENERGIES (KWS_N_MELS + HAS_ENERGY)
#define EMPHASIZES_SIGNAL (KWS_PREEMPHASIS_SCOPE_SIGNAL && KWS_PREEMPHASIS > 0)
#ifdef KWS_TOP_DB
#define DEPENDS_ON_CLIP true
#else
#define DEPENDS_ON_CLIP (!KWS_PEAK_NORMALIZE_NONE)
#endif

/* Energies are those of the audio as it is, so that windows with different peaks can share them. */
static float energies[KWS_CLIP_FRAMES][N_ENERGIES];
static float logs[KWS_CLIP_FRAMES][N_ENERGIES];
static float features[KWS_CLIP_FRAMES][KWS_N_MFCC];

static float sample_at(const int16_t *clip, int32_t index)
{
    while (index < 0 || index >= KWS_CLIP_SAMPLES) {
        if (!KWS_PADDING_CENTER_REFLECT || KWS_CLIP_SAMPLES == 1)
            return 0;
        index = index < 0 ? -index : 2 * (KWS_CLIP_SAMPLES - 1) - index;
    }
    float sample = clip[index];
    if (EMPHASIZES_SIGNAL && index > 0)
        sample -= KWS_PREEMPHASIS * clip[index - 1];
    return sample * (1 / FULL_SCALE);
}

static int32_t frame_start(uint32_t frame)
{
    return KWS_FRAME_START + (int32_t)frame * KWS_FRAME_STEP;
}

/* Whether the frame owes nothing to padding, or to pre-emphasis starting afresh. */
static bool is_inner(uint32_t frame)
{
    return frame < KWS_CLIP_FRAMES && frame_start(frame) >= EMPHASIZES_SIGNAL &&
           frame_start(frame) + KWS_FRAME_SIZE <= KWS_CLIP_SAMPLES;
}

static bool is_shared(uint32_t frame, uint32_t shift)
{
    return shift && is_inner(frame) && is_inner(frame + shift);
}

/* Writes the FFT's input and returns the frame's energy. */
static float window_frame(const int16_t *clip, uint32_t frame, float *windowed)
{
    int32_t start = frame_start(frame);
    float mean = 0, energy = 0;
    if (KWS_REMOVE_DC) {
        for (int32_t i = 0; i < KWS_FRAME_SIZE; i++)
            mean += sample_at(clip, start + i);
        mean /= KWS_FRAME_SIZE;
    }
    for (int32_t i = KWS_FRAME_SIZE; i < KWS_N_FFT; i++)
        windowed[i] = 0;
    float previous = sample_at(clip, start) - mean;
    for (int32_t i = 0; i < KWS_FRAME_SIZE; i++) {
        float sample = sample_at(clip, start + i) - mean;
        float shaped = KWS_PREEMPHASIS_SCOPE_FRAME ? sample - KWS_PREEMPHASIS * previous : sample;
        previous = sample;
        if (KWS_C0_FRAME_ENERGY)
            energy += sample * sample;
        if (i < KWS_N_FFT)
            windowed[i] = shaped * (kws_window[i] * KWS_INPUT_SCALE);
    }
    return energy * KWS_INPUT_SCALE * KWS_INPUT_SCALE;
}

/* Fills the frame's row of `energies` and returns its spectrum. */
static float *measure_frame(const int16_t *clip, uint32_t frame)
{
    static float spectrum[KWS_N_FFT];
    float frame_energy = window_frame(clip, frame, spectrum), spectrum_energy = 0;
    kws_power_spectrum(spectrum);
    for (uint32_t bin = 0; bin < KWS_N_BINS; bin++) {
        if (KWS_SPECTRUM_MAGNITUDE)
            spectrum[bin] = sqrtf(spectrum[bin]);
        if (KWS_SPECTRUM_SCALE_N_FFT)
            spectrum[bin] /= KWS_N_FFT;
        if (KWS_C0_SPECTRUM_ENERGY)
            spectrum_energy += spectrum[bin];
    }
    for (uint32_t band = 0; band < KWS_N_MELS; band++) {
        float sum = 0;
        for (uint32_t i = 0; i < kws_mel_count[band]; i++)
            sum += kws_mel_weights[kws_mel_offset[band] + i] * spectrum[kws_mel_first_bin[band] + i];
        energies[frame][band] = sum;
    }
    if (HAS_ENERGY)
        energies[frame][N_ENERGIES - 1] = KWS_C0_FRAME_ENERGY ? frame_energy : spectrum_energy;
    return spectrum;
}

static float peak_gain(const int16_t *clip)
{
    if (KWS_PEAK_NORMALIZE_NONE)
        return 1;
    int32_t highest = clip[0], lowest = clip[0];
    for (uint32_t i = 1; i < KWS_CLIP_SAMPLES; i++) {
        highest = clip[i] > highest ? clip[i] : highest;
        lowest = clip[i] < lowest ? clip[i] : lowest;
    }
    float peak = fabsf((float)highest);
    if (KWS_PEAK_NORMALIZE_ABS)
        peak = fmaxf(peak, fabsf((float)lowest));
    return peak > 0 ? FULL_SCALE / peak : 1;
}

static float logarithm(float energy)
{
    if (KWS_LOG_NONE)
        return energy;
    return KWS_LOG_FACTOR * logf(fmaxf(energy + KWS_LOG_OFFSET, fmaxf(KWS_LOG_FLOOR, FLT_MIN)));
}

static void limit_range(void)
{
#ifdef KWS_TOP_DB
    float highest = -FLT_MAX;
    for (uint32_t frame = 0; frame < KWS_CLIP_FRAMES; frame++)
        for (uint32_t band = 0; band < KWS_N_MELS; band++)
            highest = fmaxf(highest, logs[frame][band]);
    for (uint32_t frame = 0; frame < KWS_CLIP_FRAMES; frame++)
        for (uint32_t band = 0; band < KWS_N_MELS; band++)
            logs[frame][band] = fmaxf(logs[frame][band], highest - KWS_TOP_DB);
#endif
}

static void cepstrum(const float *log_mel, float *coefficients)
{
#if KWS_N_DCT > 0
    for (uint32_t k = 0; k < KWS_N_MFCC; k++) {
        float sum = 0;
        for (uint32_t band = 0; band < KWS_N_MELS; band++)
            sum += kws_dct[k * KWS_N_MELS + band] * log_mel[band];
        coefficients[k] = sum;
    }
    if (HAS_ENERGY)
        coefficients[0] = log_mel[N_ENERGIES - 1];
#else
    memcpy(coefficients, log_mel, KWS_N_MFCC * sizeof *coefficients);
#endif
}

static void show_nothing(void *context, kws_stage stage, uint32_t frame, const float *row, uint32_t size)
{
    (void)context, (void)stage, (void)frame, (void)row, (void)size;
}

const float *kws_mfcc(const int16_t *clip, uint32_t advance, kws_stage_fn show, void *context)
{
    uint32_t shift = advance < KWS_CLIP_SAMPLES && advance % KWS_FRAME_STEP == 0 ? advance / KWS_FRAME_STEP : 0;
    float gain = peak_gain(clip), spectrum_gain = KWS_SPECTRUM_POWER ? gain * gain : gain;
    show = show ? show : show_nothing;

    for (uint32_t frame = 0; frame < KWS_CLIP_FRAMES; frame++) {
        if (is_shared(frame, shift)) {
            memcpy(energies[frame], energies[frame + shift], sizeof *energies);
            memcpy(features[frame], features[frame + shift], sizeof *features);
            if (!DEPENDS_ON_CLIP)
                continue;
        } else {
            float *spectrum = measure_frame(clip, frame);
            for (uint32_t bin = 0; !KWS_PEAK_NORMALIZE_NONE && bin < KWS_N_BINS; bin++)
                spectrum[bin] *= spectrum_gain;
            show(context, KWS_STAGE_SPECTRUM, frame, spectrum, KWS_N_BINS);
        }
        float *row = logs[frame];
        for (uint32_t i = 0; i < N_ENERGIES; i++)
            row[i] = energies[frame][i] * (i == KWS_N_MELS && KWS_C0_FRAME_ENERGY ? gain * gain : spectrum_gain);
        show(context, KWS_STAGE_MEL, frame, row, KWS_N_MELS);
        for (uint32_t i = 0; i < N_ENERGIES; i++)
            row[i] = logarithm(row[i]);
    }
    limit_range();
    for (uint32_t frame = 0; frame < KWS_CLIP_FRAMES; frame++) {
        if (DEPENDS_ON_CLIP || !is_shared(frame, shift)) {
            show(context, KWS_STAGE_LOG_MEL, frame, logs[frame], KWS_N_MELS);
            cepstrum(logs[frame], features[frame]);
        }
    }
    return &features[0][0];
}

static float input_value(float feature)
{
    float value = feature / KWS_TENSOR_SCALE + KWS_TENSOR_ZERO_POINT;
    value = fminf(fmaxf(value, KWS_TENSOR_LOW), KWS_TENSOR_HIGH);
    return KWS_TENSOR_ROUNDS_DOWN ? floorf(value) : KWS_TENSOR_ROUNDS_TO_NEAREST ? rintf(value) : value;
}

void kws_mfcc_to_input(const float *clip_features, float *input)
{
    for (uint32_t frame = 0; frame < KWS_MODEL_FRAMES; frame++)
        for (uint32_t k = 0; k < KWS_N_MFCC; k++)
            input[KWS_TENSOR_IS_TIME_MAJOR ? frame * KWS_N_MFCC + k : k * KWS_MODEL_FRAMES + frame] =
                input_value(clip_features[frame * KWS_N_MFCC + k]);
}
