/* Class scores in, one event for each spoken keyword out: the host's detector, rule for rule. */

#ifndef KWS_DETECTOR_H
#define KWS_DETECTOR_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The threshold of silence and unknown. */
#define KWS_NEVER 2.0f

/* Times count samples. */
typedef struct {
    uint32_t labels;
    const float *thresholds;
    uint32_t smoothing; /* At least 1. */
    uint32_t quick;     /* At most `smoothing`; 0 for no short average. */
    float quick_doubt;
    float pooling;
    uint32_t word_gap;
    uint32_t repeat_gap;
    uint32_t rows; /* The most scores that lie within `smoothing`. */
} kws_detector_settings;

typedef struct {
    uint32_t age; /* Since it fired. */
    bool is_held;
    bool is_released;
} kws_hold;

/* Set the pointers, and call kws_detector_reset. */
typedef struct {
    const kws_detector_settings *settings;
    float *recent;   /* [rows][labels], a ring. */
    uint32_t *ages;  /* [rows] */
    float *smoothed; /* [labels]: the averages after the last push. */
    kws_hold *holds; /* [labels] */
    uint32_t oldest, count;
    uint32_t event_age;
} kws_detector;

void kws_detector_reset(kws_detector *detector);

/* Takes the probabilities of a window that ends `advance` samples after the last. Returns the label that fires, or -1. */
int32_t kws_detector_push(kws_detector *detector, const float *scores, uint32_t advance);

#ifdef __cplusplus
}
#endif

#endif
