/* The example application for an int8 model. In a live stream it runs the detector too, and sends what fires. */

#include "kws_example.h"

#include <math.h>
#include <string.h>

#include "kws_features.h"
#include "kws_int8.h"
#include "kws_listening.h"
#include "kws_model.h"
#include "kws_model_detector.h"

/* The longest recording. The window lives in the same buffer. */
#ifndef KWS_RECORD_SAMPLES
#define KWS_RECORD_SAMPLES KWS_CLIP_SAMPLES
#endif
#if KWS_RECORD_SAMPLES < KWS_CLIP_SAMPLES
#error "KWS_RECORD_SAMPLES must be at least KWS_CLIP_SAMPLES"
#endif

#define INPUT_SIZE (KWS_INT8_FRAMES * KWS_INT8_COEFFICIENTS)
#define FRAME_STEP (KWS_HOP_SAMPLES / KWS_INT8_HOP_FRAMES)
/* Beyond this many new frames, a whole window is cheaper than steps. */
#define MOST_STEPPED_FRAMES (KWS_INT8_STREAMS ? KWS_INT8_FRAMES / 4 : 0)

/* A job brings either audio or the input tensor of the model's file. */
static union {
    int16_t audio[KWS_RECORD_SAMPLES];
    KWS_TENSOR_TYPE tensor[INPUT_SIZE];
} given;
static kws_int8 network;
static int8_t window[KWS_INT8_FRAMES][KWS_INT8_COEFFICIENTS];
static uint32_t last_advance;

#if KWS_FEATURES_STREAM
#define ROWS (KWS_INT8_FRAMES + KWS_SPOTTER_LATE_FRAMES)

static int32_t frames[ROWS][KWS_FEATURE_COUNT];

static uint32_t frames_added(void)
{
    return last_advance && last_advance / FRAME_STEP < ROWS ? last_advance / FRAME_STEP : ROWS;
}

static kws_values window_features(void)
{
    uint32_t row = ROWS - frames_added();
    size_t count = row ? last_advance : KWS_CLIP_SAMPLES;
    const int16_t *samples = given.audio + (KWS_CLIP_SAMPLES - count);
    if (row)
        memmove(frames, frames + frames_added(), row * sizeof *frames);
    else
        kws_features_start(KWS_FEATURES_CLIP_FIRST);
    while (kws_features_feed(&samples, &count))
        memcpy(frames[row++], kws_features_frame, sizeof *frames);
    return (kws_values){frames, KWS_CLIP_FRAMES * KWS_FEATURE_COUNT, KWS_INT32, KWS_FEATURE_SCALE, 0};
}

static const int32_t *frame_at(uint32_t row)
{
    return frames[row];
}
#else
#include "kws_mfcc.h"

static const float *frames;

static uint32_t frames_added(void)
{
    return KWS_INT8_FRAMES; /* Each depends on the whole window. */
}

static kws_values window_features(void)
{
    frames = kws_mfcc(given.audio, last_advance, NULL, NULL);
    return (kws_values){frames, KWS_CLIP_FRAMES * KWS_FEATURE_COUNT, KWS_FLOAT32, 1, 0};
}

static const int32_t *frame_at(uint32_t row)
{
    kws_features_from_floats(frames + row * KWS_FEATURE_COUNT, kws_features_frame);
    return kws_features_frame;
}
#endif

static bool compute_features(kws_link *link, uint32_t advance, kws_values *result)
{
    (void)link;
    last_advance = advance;
    *result = window_features();
    return true;
}

static void judge_features(void)
{
    uint32_t first = frames_added() <= MOST_STEPPED_FRAMES ? KWS_INT8_FRAMES - frames_added() : 0;
    for (uint32_t row = first; row < KWS_INT8_FRAMES; row++)
        kws_features_to_int8(frame_at(row), window[row], 1);
    if (!first)
        kws_int8_run(&network, (const int8_t *)window);
    for (uint32_t row = first; first && row < KWS_INT8_FRAMES; row += KWS_INT8_HOP_FRAMES)
        kws_int8_step(&network, (const int8_t *)window + row * KWS_INT8_COEFFICIENTS);
}

static void judge_tensor(void)
{
    for (uint32_t row = 0; row < KWS_INT8_FRAMES; row++) {
        for (uint32_t k = 0; k < KWS_INT8_COEFFICIENTS; k++) {
            uint32_t place = KWS_TENSOR_IS_TIME_MAJOR ? row * KWS_INT8_COEFFICIENTS + k : k * KWS_INT8_FRAMES + row;
            float byte = rintf((float)given.tensor[place] / KWS_TENSOR_BYTE_SCALE + KWS_TENSOR_BYTE_ZERO_POINT);
            window[row][k] = (int8_t)fminf(fmaxf(byte, INT8_MIN), INT8_MAX);
        }
    }
    kws_int8_run(&network, (const int8_t *)window);
}

static void detect(kws_link *link, const float *scores)
{
    if (!last_advance)
        kws_detector_reset(&kws_model_detector);
    int32_t fired = kws_detector_push(&kws_model_detector, scores, last_advance);
    if (fired >= 0)
        kws_link_send_detection(link, (uint32_t)fired, kws_model_detector.smoothed[fired]);
}

static bool infer(kws_link *link, kws_values *result)
{
    static float scores[KWS_INT8_OUTPUTS];
    if (link->mode == KWS_MODE_TENSOR)
        judge_tensor();
    else
        judge_features();
    kws_int8_scores(&network, scores);
    if (kws_link_live_hop(link))
        detect(link, scores);
    *result = (kws_values){scores, KWS_INT8_OUTPUTS, KWS_FLOAT32, 1, 0};
    return true;
}

kws_board kws_example_board(void)
{
    return (kws_board){
        .features = compute_features,
        .infer = infer,
        .decides = true,
        .audio = given.audio,
        .audio_samples = KWS_RECORD_SAMPLES,
        .sample_rate = KWS_SPOTTER_SAMPLE_RATE,
        .clip_samples = KWS_CLIP_SAMPLES,
        .hop_samples = KWS_HOP_SAMPLES,
        .frame_step = FRAME_STEP,
        .frames = KWS_CLIP_FRAMES,
        .coefficients = KWS_FEATURE_COUNT,
        .input = given.tensor,
        .input_size = INPUT_SIZE,
        .input_format = KWS_TENSOR_FORMAT,
        .firmware = "kwscope int8 example 1",
        .model_name = KWS_MODEL_NAME,
        .model_id = KWS_MODEL_ID,
        .labels = KWS_LABELS,
        .front_end = KWS_FRONT_END_JSON,
    };
}
