#include "kws_spotter.h"

#include "kws_model_detector.h"
#include "kws_scorer.h"

static const char *const labels[KWS_SPOTTER_N_LABELS] = {KWS_SPOTTER_LABELS};

static uint64_t position;
static size_t left_of_hop;
static kws_detection queue[KWS_SPOTTER_QUEUE];
static size_t oldest, waiting;

static void drop_oldest(void)
{
    oldest = (oldest + 1) % KWS_SPOTTER_QUEUE;
    waiting--;
}

static void finish_hop(void)
{
    left_of_hop = KWS_SPOTTER_HOP_SAMPLES;
    int32_t fired = kws_detector_push(&kws_model_detector, kws_scorer_finish_hop(), KWS_SPOTTER_HOP_SAMPLES);
    if (fired < 0)
        return;
    if (waiting == KWS_SPOTTER_QUEUE)
        drop_oldest();
    queue[(oldest + waiting++) % KWS_SPOTTER_QUEUE] = (kws_detection){
        .label = labels[fired],
        .index = (uint32_t)fired,
        .score = kws_model_detector.smoothed[fired],
        .position = position,
    };
}

void kws_spotter_start(void)
{
    position = waiting = 0;
    left_of_hop = KWS_SPOTTER_FIRST_HOP_SAMPLES;
    kws_scorer_start();
    kws_detector_reset(&kws_model_detector);
}

void kws_spotter_feed(const int16_t *samples, size_t count)
{
    if (!left_of_hop) /* It was never started. */
        kws_spotter_start();
    while (count) {
        size_t taken = count < left_of_hop ? count : left_of_hop;
        kws_scorer_hear(samples, taken);
        position += taken;
        left_of_hop -= taken;
        samples += taken;
        count -= taken;
        if (!left_of_hop)
            finish_hop();
    }
}

bool kws_spotter_take(kws_detection *detection)
{
    if (!waiting)
        return false;
    *detection = queue[oldest];
    drop_oldest();
    return true;
}
