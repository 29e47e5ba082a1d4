/* What each arithmetic gives kws_features.c. One of them is compiled. */

#ifndef KWS_ONE_FRAME_H
#define KWS_ONE_FRAME_H

#include "kws_features.h"
#include "kws_inline.h"

#define KWS_FE_IS_FIXED (KWS_FEATURES_STREAM && KWS_FIXED_POINT && KWS_FEATURES_HAVE_FIXED_POINT)
#define KWS_FE_IS_FLOAT (KWS_FEATURES_STREAM && !KWS_FE_IS_FIXED && !KWS_FEATURES_ARE_MICRO)

/* The features of a frame's samples, before the config's output step and limits. Pre-emphasis reads samples[-1]. */
void kws_one_frame(const int16_t *samples, int32_t *features);

/* Only the microfrontend remembers earlier frames. */
void kws_forget_noise(void);

/* A Cortex-M0 has no instruction for it. */
KWS_INLINE int32_t kws_bit_length(uint32_t value)
{
    static const uint8_t of_nibble[16] = {0, 1, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4};
    int32_t bits = 0;
    if (value >> 16)
        value >>= 16, bits = 16;
    if (value >> 8)
        value >>= 8, bits += 8;
    if (value >> 4)
        value >>= 4, bits += 4;
    return bits + of_nibble[value];
}

static inline int32_t kws_nearest(float value)
{
    return (int32_t)(value + (value < 0 ? -0.5f : 0.5f));
}

#endif
