/* An int8 network behind a front end that streams. No window of audio or of features is kept. */

#include <string.h>

#include "kws_features.h"
#include "kws_int8.h"
#include "kws_listening.h"
#include "kws_scorer.h"

static kws_int8 network;
/* A window may go on for some frames after the last that the network takes. Those wait here for the next. */
static int8_t rows[KWS_INT8_HOP_FRAMES + KWS_SPOTTER_LATE_FRAMES][KWS_INT8_COEFFICIENTS];
static size_t filled;

void kws_scorer_start(void)
{
    kws_features_start(KWS_FEATURES_LIVE_FIRST);
    for (size_t row = 0; row < sizeof rows / sizeof *rows; row++)
        kws_features_to_int8(kws_features_frame, rows[row], 1);
    kws_int8_reset(&network, rows[0]);
    filled = sizeof rows / sizeof *rows - KWS_SPOTTER_FIRST_HOP_FRAMES;
}

void kws_scorer_hear(const int16_t *samples, size_t count)
{
    while (kws_features_feed(&samples, &count))
        kws_features_to_int8(kws_features_frame, rows[filled++], 1);
}

const float *kws_scorer_finish_hop(void)
{
    static float scores[KWS_INT8_OUTPUTS];
    kws_int8_step(&network, (const int8_t *)rows);
    kws_int8_scores(&network, scores);
    filled = KWS_SPOTTER_LATE_FRAMES;
    for (size_t row = 0; row < filled; row++)
        memcpy(rows[row], rows[row + KWS_INT8_HOP_FRAMES], sizeof *rows);
    return scores;
}
