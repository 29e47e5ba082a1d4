#include "kws_features.h"

#include <string.h>

#include "kws_feature_tables.h"
#include "kws_one_frame.h"

int32_t kws_features_frame[KWS_FEATURE_COUNT];

#if KWS_FE_HAS_INT8
void kws_features_to_int8(const int32_t *frame, int8_t *input, size_t stride)
{
    /* A search of the steps gives the host's rounding exactly, and takes no division or float. */
    for (size_t k = 0; k < KWS_FEATURE_COUNT; k++) {
        int32_t passed = 0;
        for (int32_t half = 128; half; half /= 2)
            if (frame[k] >= kws_fe_int8_steps[passed + half - 1])
                passed += half;
        input[k * stride] = (int8_t)(passed - 128);
    }
}
#endif

#if KWS_FEATURES_STREAM

#define KEPT (KWS_FE_LOOKBACK + KWS_FE_FRAME_SIZE)

static int16_t audio[KEPT];
static uint32_t missing; /* Samples until the frame's end. */

static int32_t formatted(int32_t feature)
{
    feature = (feature + KWS_FE_OUTPUT_ROUNDING) & -KWS_FE_OUTPUT_STEP;
#if KWS_FE_OUTPUT_WRAPS
    feature = (feature - KWS_FE_OUTPUT_LOW) % (KWS_FE_OUTPUT_HIGH - KWS_FE_OUTPUT_LOW);
    return feature + (feature < 0 ? KWS_FE_OUTPUT_HIGH : KWS_FE_OUTPUT_LOW);
#else
    if (feature >= KWS_FE_OUTPUT_HIGH)
        return KWS_FE_OUTPUT_AT_TOP;
    return feature < KWS_FE_OUTPUT_LOW ? KWS_FE_OUTPUT_LOW : feature;
#endif
}

static void compute_frame(void)
{
    kws_one_frame(audio + KWS_FE_LOOKBACK, kws_features_frame);
    for (size_t k = 0; k < KWS_FEATURE_COUNT; k++)
        kws_features_frame[k] = formatted(kws_features_frame[k]);
}

void kws_features_start(uint32_t first)
{
#if KWS_FEATURES_ARE_MICRO
    kws_forget_noise();
#endif
    memset(audio, 0, sizeof audio);
    compute_frame();
    missing = first;
}

bool kws_features_feed(const int16_t **samples, size_t *count)
{
    while (*count) {
        uint32_t wanted = missing > KEPT ? missing - KEPT : missing; /* Samples between frames are passed over. */
        uint32_t taken = *count < wanted ? (uint32_t)*count : wanted;
        if (missing <= KEPT)
            memcpy(audio + (KEPT - missing), *samples, taken * sizeof *audio);
        *samples += taken;
        *count -= taken;
        missing -= taken;
        if (!missing) {
            compute_frame();
#if KWS_FE_FRAME_STEP < KEPT
            memmove(audio, audio + KWS_FE_FRAME_STEP, (KEPT - KWS_FE_FRAME_STEP) * sizeof *audio);
#endif
            missing = KWS_FE_FRAME_STEP;
            return true;
        }
    }
    return false;
}

#else

void kws_features_from_floats(const float *row, int32_t *frame)
{
    const float limit = 1 << 30;
    for (size_t k = 0; k < KWS_FEATURE_COUNT; k++) {
        float units = row[k] * (1 / KWS_FEATURE_SCALE);
        frame[k] = kws_nearest(units < limit ? (units > -limit ? units : -limit) : limit);
    }
}

#endif
