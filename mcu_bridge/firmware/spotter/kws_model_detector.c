#include "kws_model_detector.h"

#include "kws_listening.h"

static const float thresholds[KWS_SPOTTER_N_LABELS] = {KWS_DETECTOR_THRESHOLDS};
static const kws_detector_settings settings = {
    .labels = KWS_SPOTTER_N_LABELS,
    .thresholds = thresholds,
    .smoothing = KWS_DETECTOR_SMOOTHING,
    .quick = KWS_DETECTOR_QUICK,
    .quick_doubt = KWS_DETECTOR_QUICK_DOUBT,
    .pooling = KWS_DETECTOR_POOLING,
    .word_gap = KWS_DETECTOR_WORD_GAP,
    .repeat_gap = KWS_DETECTOR_REPEAT_GAP,
    .rows = KWS_DETECTOR_ROWS,
};

static float recent[KWS_DETECTOR_ROWS * KWS_SPOTTER_N_LABELS], smoothed[KWS_SPOTTER_N_LABELS];
static uint32_t ages[KWS_DETECTOR_ROWS];
static kws_hold holds[KWS_SPOTTER_N_LABELS];

kws_detector kws_model_detector = {
    .settings = &settings, .recent = recent, .ages = ages, .smoothed = smoothed, .holds = holds};
