/* Sums and roundings are in the host's order, so that a score which meets its threshold exactly does so on both. */

#include "kws_detector.h"

#define RELEASE_SHARE 0.5f

/* Ages stop at their limit where a clock would wrap, so a board may listen for years. */
static uint32_t older(uint32_t age, uint32_t advance)
{
    return age > UINT32_MAX - advance ? UINT32_MAX : age + advance;
}

static float at_most_one(float score)
{
    return score < 1 ? score : 1;
}

/* The place in the ring of the nth oldest row. */
static uint32_t slot(const kws_detector *detector, uint32_t nth)
{
    uint32_t place = detector->oldest + nth, rows = detector->settings->rows;
    return place < rows ? place : place - rows;
}

static void remember(kws_detector *detector, const float *scores, uint32_t advance)
{
    const kws_detector_settings *settings = detector->settings;
    for (uint32_t row = 0; row < detector->count; row++)
        detector->ages[slot(detector, row)] = older(detector->ages[slot(detector, row)], advance);
    while (detector->count == settings->rows ||
           (detector->count && detector->ages[detector->oldest] >= settings->smoothing)) {
        detector->oldest = slot(detector, 1);
        detector->count--;
    }
    uint32_t newest = slot(detector, detector->count++);
    detector->ages[newest] = 0;
    for (uint32_t label = 0; label < settings->labels; label++)
        detector->recent[newest * settings->labels + label] = scores[label];
}

static float sum_from(const kws_detector *detector, uint32_t first_row, uint32_t label)
{
    float sum = 0;
    for (uint32_t row = first_row; row < detector->count; row++)
        sum += detector->recent[slot(detector, row) * detector->settings->labels + label];
    return sum;
}

/* Doubt between "no" and "go" is no doubt that a keyword was said. */
static void raise_leader(kws_detector *detector)
{
    const kws_detector_settings *settings = detector->settings;
    float *leader = 0;
    double total = 0;
    for (uint32_t label = 0; label < settings->labels; label++) {
        float *mean = &detector->smoothed[label];
        if (settings->thresholds[label] == KWS_NEVER)
            continue;
        total += (double)*mean;
        if (!leader || *mean > *leader)
            leader = mean;
    }
    if (leader)
        *leader = at_most_one(*leader + settings->pooling * (float)(total - (double)*leader));
}

/* The short average counts once its distance from 1 is magnified, so that one threshold serves both. */
static void raise_sure_score(kws_detector *detector)
{
    const kws_detector_settings *settings = detector->settings;
    uint32_t first_row = 0, best = 0;
    while (detector->ages[slot(detector, first_row)] >= settings->quick)
        first_row++;
    float highest = 0;
    for (uint32_t label = 0; label < settings->labels; label++) {
        float sum = sum_from(detector, first_row, label);
        if (sum > highest) {
            highest = sum;
            best = label;
        }
    }
    float sure = at_most_one(1 - (1 - highest / (float)(detector->count - first_row)) / settings->quick_doubt);
    if (sure > detector->smoothed[best])
        detector->smoothed[best] = sure;
}

static void release(kws_detector *detector, uint32_t label, uint32_t advance)
{
    const kws_detector_settings *settings = detector->settings;
    kws_hold *hold = &detector->holds[label];
    /* After a quick event the long average is still rising, and a low one says nothing. */
    uint32_t least_hold = settings->quick ? settings->smoothing : 0;
    hold->age = older(hold->age, advance);
    if (detector->smoothed[label] < RELEASE_SHARE * settings->thresholds[label] && hold->age >= least_hold)
        hold->is_released = true;
    if (hold->is_released && hold->age >= settings->repeat_gap)
        hold->is_held = false;
}

static int32_t decide(kws_detector *detector, uint32_t advance)
{
    const kws_detector_settings *settings = detector->settings;
    const float *scores = detector->smoothed;
    int32_t best = -1;
    for (uint32_t label = 0; label < settings->labels; label++) {
        if (detector->holds[label].is_held)
            release(detector, label, advance);
        if (scores[label] >= settings->thresholds[label] && (best < 0 || scores[label] > scores[best]))
            best = (int32_t)label;
    }
    detector->event_age = older(detector->event_age, advance);
    if (best < 0 || detector->event_age < settings->word_gap || detector->holds[best].is_held)
        return -1;
    detector->holds[best] = (kws_hold){.is_held = true};
    detector->event_age = 0;
    return best;
}

void kws_detector_reset(kws_detector *detector)
{
    detector->oldest = detector->count = 0;
    detector->event_age = UINT32_MAX;
    for (uint32_t label = 0; label < detector->settings->labels; label++)
        detector->holds[label].is_held = false;
}

int32_t kws_detector_push(kws_detector *detector, const float *scores, uint32_t advance)
{
    const kws_detector_settings *settings = detector->settings;
    remember(detector, scores, advance);
    for (uint32_t label = 0; label < settings->labels; label++)
        detector->smoothed[label] = sum_from(detector, 0, label) / (float)detector->count;
    if (settings->pooling > 0)
        raise_leader(detector);
    if (settings->quick)
        raise_sure_score(detector);
    return decide(detector, advance);
}
