/* The spotter's front end: samples in, one frame of features at a time out. It keeps no more than a frame of audio. */

#ifndef KWS_FEATURES_H
#define KWS_FEATURES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kws_feature_sizes.h"

/* 1 for integers alone, 0 for float32. Float is the default where the core has an FPU. */
#ifndef KWS_FIXED_POINT
#if (defined(__arm__) && !defined(__ARM_FP)) || (defined(__riscv) && !defined(__riscv_flen)) || \
    defined(__XTENSA_SOFT_FLOAT__)
#define KWS_FIXED_POINT 1
#else
#define KWS_FIXED_POINT 0
#endif
#endif

/* The config's `dtype` under which the host computes the same. */
#if KWS_FIXED_POINT && KWS_FEATURES_HAVE_FIXED_POINT
#define KWS_FEATURES_DTYPE "kws_fixed"
#else
#define KWS_FEATURES_DTYPE "float32"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The newest frame. A feature is its number times KWS_FEATURE_SCALE, in either arithmetic. */
extern int32_t kws_features_frame[KWS_FEATURE_COUNT];

/*
 * Forgets all audio, and leaves the features of silence in kws_features_frame. The next frame ends `first` samples
 * from now: KWS_FEATURES_LIVE_FIRST gives the frames of the host's live windows, KWS_FEATURES_CLIP_FIRST a clip's.
 */
void kws_features_start(uint32_t first);

/*
 * Takes samples up to the end of the next frame, and moves `samples` and `count` past them. Returns true if that
 * completed a frame, and false once `count` is 0.
 */
bool kws_features_feed(const int16_t **samples, size_t *count);

/* A frame as the network's input: feature k goes to input[k * stride]. */
void kws_features_to_int8(const int32_t *frame, int8_t *input, size_t stride);

#if !KWS_FEATURES_STREAM
/* A front end that needs the whole clip has no start or feed. This makes a frame of one of kws_mfcc's rows. */
void kws_features_from_floats(const float *row, int32_t *frame);
#endif

#ifdef __cplusplus
}
#endif

#endif
