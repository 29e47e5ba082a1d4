/* The front end in portable float arithmetic, driven by model/kws_tables.h. */

#ifndef KWS_MFCC_H
#define KWS_MFCC_H

#include <stdint.h>

typedef enum { KWS_STAGE_SPECTRUM, KWS_STAGE_MEL, KWS_STAGE_LOG_MEL } kws_stage;

/* Is shown one frame's row of a stage, whenever it is computed. */
typedef void (*kws_stage_fn)(void *context, kws_stage stage, uint32_t frame, const float *row, uint32_t size);

/*
 * The features [KWS_CLIP_FRAMES][KWS_N_MFCC] of KWS_CLIP_SAMPLES samples, valid until the next call.
 * If the clip is the previous one slid on by `advance` samples, the frames that they share are not computed again;
 * pass 0 otherwise. `show` may be NULL.
 */
const float *kws_mfcc(const int16_t *clip, uint32_t advance, kws_stage_fn show, void *context);

/* Those features as a float network's input. */
void kws_mfcc_to_input(const float *clip_features, float *input);

#endif
