/* The model's network in int8, with TensorFlow Lite's arithmetic. No heap and no libm.
 *
 * The input is KWS_INT8_FRAMES rows of KWS_INT8_COEFFICIENTS bytes, oldest first. A byte is
 * feature / KWS_INT8_INPUT_SCALE + KWS_INT8_INPUT_ZERO_POINT, held between KWS_INT8_INPUT_LOW and _HIGH, and rounded:
 * down if KWS_INT8_INPUT_ROUNDS_DOWN, or else to the nearest. */

#ifndef KWS_INT8_H
#define KWS_INT8_H

#include <stdint.h>

#include "kws_int8_model.h"

#ifdef __cplusplus
extern "C" {
#endif

/* All of a stream's memory. Its fields are private. */
typedef struct {
    uint32_t arena[KWS_INT8_ARENA_BYTES / 4];
} kws_int8;

/* Judge a whole window. Steps may follow it. */
void kws_int8_run(kws_int8 *network, const int8_t *window);

/* Judge a window in which every row is `row`, such as the features of silence. Steps may follow it. */
void kws_int8_reset(kws_int8 *network, const int8_t *row);

/* Move the window on by KWS_INT8_HOP_FRAMES new rows, and judge it. The bytes are those that kws_int8_run would give,
 * but layers that can reuse the last window's work compute only their new rows. */
void kws_int8_step(kws_int8 *network, const int8_t *rows);

/* The last layer's KWS_INT8_OUTPUTS bytes for the latest window. */
const int8_t *kws_int8_output(const kws_int8 *network);

/* The same as KWS_INT8_OUTPUTS probabilities. */
void kws_int8_scores(const kws_int8 *network, float *scores);

#ifdef __cplusplus
}
#endif

#endif
