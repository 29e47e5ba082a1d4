/* The detector with the model's settings, and its memory. */

#ifndef KWS_MODEL_DETECTOR_H
#define KWS_MODEL_DETECTOR_H

#include "kws_detector.h"

#ifdef __cplusplus
extern "C" {
#endif

extern kws_detector kws_model_detector;

#ifdef __cplusplus
}
#endif

#endif
