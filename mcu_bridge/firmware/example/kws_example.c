#include "kws_example.h"

#include <float.h>
#include <string.h>

#include "kws_layers.h"
#include "kws_learning.h"
#include "kws_mfcc.h"
#include "kws_model.h"
#include "kws_tables.h"

/* The longest recording. The window lives in the same buffer. */
#ifndef KWS_RECORD_SAMPLES
#define KWS_RECORD_SAMPLES (2 * KWS_CLIP_SAMPLES)
#endif
#if KWS_RECORD_SAMPLES < KWS_CLIP_SAMPLES
#error "KWS_RECORD_SAMPLES must be at least KWS_CLIP_SAMPLES"
#endif

/* Learning keeps a copy of the last layer in RAM. With 0 here, kws_learning.c can be left out. */
#ifndef KWS_LEARNING
#define KWS_LEARNING (KWS_EMBEDDING_SIZE > 0 && KWS_EMBEDDING_SIZE * KWS_N_LABELS <= 65536)
#endif

#define N_LAYERS (sizeof kws_layers / sizeof *kws_layers)
#define INPUT_SIZE (KWS_MODEL_FRAMES * KWS_N_MFCC)

static int16_t audio[KWS_RECORD_SAMPLES];
static float arena[KWS_ARENA_SIZE]; /* It starts with the input, which no layer overwrites. */

static kws_values floats(const float *data, uint32_t count)
{
    return (kws_values){.data = data, .count = count, .format = KWS_FLOAT32, .scale = 1};
}

static void send_stage(void *link, kws_stage stage, uint32_t frame, const float *row, uint32_t size)
{
    static const uint16_t kinds[] = {KWS_OUTPUT_SPECTRUM, KWS_OUTPUT_MEL, KWS_OUTPUT_LOG_MEL};
    kws_values values = floats(row, size);
    kws_link_send_tensor(link, kinds[stage], KWS_CLIP_FRAMES, size, frame * size, &values);
}

static void send_vector(kws_link *link, uint32_t kind, const float *data, uint32_t rows, uint32_t columns)
{
    kws_values values = floats(data, rows * columns);
    kws_link_send_tensor(link, kind, rows, columns, 0, &values);
}

static bool compute_features(kws_link *link, uint32_t advance, kws_values *result)
{
    const float *features = kws_mfcc(audio, advance, send_stage, link);
    kws_mfcc_to_input(features, arena);
    if (KWS_TENSOR_IS_TIME_MAJOR)
        send_vector(link, KWS_OUTPUT_INPUT, arena, KWS_MODEL_FRAMES, KWS_N_MFCC);
    else
        send_vector(link, KWS_OUTPUT_INPUT, arena, KWS_N_MFCC, KWS_MODEL_FRAMES);
    *result = floats(features, KWS_CLIP_FRAMES * KWS_N_MFCC);
    return true;
}

#if KWS_LEARNING
static float learnt_weights[(KWS_EMBEDDING_SIZE + 1) * KWS_N_LABELS];
static kws_learner learner;

static void learn_from(kws_link *link, const kws_frame *frame)
{
    if (learner.weights)
        kws_learner_receive(&learner, link, frame);
}

/* Only a network that ends in a plain linear layer and a softmax learns. */
static void start_learner(void)
{
    const kws_layer *last = &kws_layers[N_LAYERS - 1];
    while (last > kws_layers && last->kind == KWS_SOFTMAX)
        last--;
    if (last + 2 != kws_layers + N_LAYERS || last->kind != KWS_LINEAR || last->low > -FLT_MAX || last->high < FLT_MAX)
        return;
    memcpy(learnt_weights, last->weights, KWS_EMBEDDING_SIZE * KWS_N_LABELS * sizeof(float));
    if (last->bias)
        memcpy(learnt_weights + KWS_EMBEDDING_SIZE * KWS_N_LABELS, last->bias, KWS_N_LABELS * sizeof(float));
    learner = (kws_learner){.width = KWS_EMBEDDING_SIZE,
                            .classes = KWS_N_LABELS,
                            .weights = learnt_weights,
                            .embedding = arena + KWS_EMBEDDING_OFFSET,
                            .scores = arena + KWS_SCORES_OFFSET};
}
#endif

static bool infer(kws_link *link, kws_values *scores)
{
    kws_network_run(kws_layers, N_LAYERS, arena);
#if KWS_LEARNING
    if (learner.weights)
        kws_learner_score(&learner);
#endif
    send_vector(link, KWS_OUTPUT_EMBEDDING, arena + KWS_EMBEDDING_OFFSET, 1, KWS_EMBEDDING_SIZE);
    *scores = floats(arena + KWS_SCORES_OFFSET, KWS_N_LABELS);
    return true;
}

kws_board kws_example_board(void)
{
#if KWS_LEARNING
    start_learner();
#endif
    return (kws_board){
#if KWS_LEARNING
        .other_frame = learn_from,
#endif
        .features = compute_features,
        .infer = infer,
        .audio = audio,
        .audio_samples = KWS_RECORD_SAMPLES,
        .sample_rate = KWS_SAMPLE_RATE,
        .clip_samples = KWS_CLIP_SAMPLES,
        .hop_samples = KWS_HOP_SAMPLES,
        .frame_step = KWS_FRAME_STEP,
        .frames = KWS_CLIP_FRAMES,
        .coefficients = KWS_N_MFCC,
        .stages = KWS_OUTPUT_SPECTRUM | KWS_OUTPUT_MEL | KWS_OUTPUT_LOG_MEL | KWS_OUTPUT_INPUT |
                  (KWS_EMBEDDING_SIZE ? KWS_OUTPUT_EMBEDDING : 0),
        .input = arena,
        .input_size = INPUT_SIZE,
        .input_format = KWS_FLOAT32,
        .firmware = "kwscope example 1",
        .model_name = KWS_MODEL_NAME,
        .model_id = KWS_MODEL_ID,
        .labels = KWS_LABELS,
        .front_end = KWS_FRONT_END_JSON,
    };
}
