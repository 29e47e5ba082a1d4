/* A float network, or features that depend on the whole clip: a clip of audio is kept, and judged afresh each hop. */

#include <string.h>

#include "kws_listening.h"
#include "kws_mfcc.h"
#include "kws_model.h"
#include "kws_scorer.h"

#if KWS_SPOTTER_INT8
#include "kws_features.h"
#include "kws_int8.h"

static const float *judge(const float *features)
{
    static kws_int8 network;
    static int8_t window[KWS_INT8_FRAMES * KWS_INT8_COEFFICIENTS];
    static float scores[KWS_INT8_OUTPUTS];
    for (size_t first = 0; first < sizeof window; first += KWS_INT8_COEFFICIENTS) {
        kws_features_from_floats(features + first, kws_features_frame);
        kws_features_to_int8(kws_features_frame, window + first, 1);
    }
    kws_int8_run(&network, window);
    kws_int8_scores(&network, scores);
    return scores;
}
#else
#include "kws_layers.h"

static const float *judge(const float *features)
{
    static float arena[KWS_ARENA_SIZE];
    kws_mfcc_to_input(features, arena);
    kws_network_run(kws_layers, sizeof kws_layers / sizeof *kws_layers, arena);
    return arena + KWS_SCORES_OFFSET;
}
#endif

/* What stays from hop to hop. */
#define KEPT (KWS_CLIP_SAMPLES > KWS_HOP_SAMPLES ? KWS_CLIP_SAMPLES - KWS_HOP_SAMPLES : 0)

static int16_t audio[KEPT + KWS_HOP_SAMPLES];
static size_t heard_of_hop;

void kws_scorer_start(void)
{
    heard_of_hop = 0;
    memset(audio, 0, sizeof audio);
    kws_mfcc(audio, 0, NULL, NULL); /* So that the first hop costs no more than any other. */
}

void kws_scorer_hear(const int16_t *samples, size_t count)
{
    memcpy(audio + KEPT + heard_of_hop, samples, count * sizeof *samples);
    heard_of_hop += count;
}

const float *kws_scorer_finish_hop(void)
{
    const float *features = kws_mfcc(audio + (KEPT + KWS_HOP_SAMPLES - KWS_CLIP_SAMPLES), KWS_HOP_SAMPLES, NULL, NULL);
    /* The small C libraries' memmove goes byte by byte. */
    for (size_t i = 0; i + KWS_HOP_SAMPLES < sizeof audio / sizeof *audio; i++)
        audio[i] = audio[i + KWS_HOP_SAMPLES];
    heard_of_hop = 0;
    return judge(features);
}
