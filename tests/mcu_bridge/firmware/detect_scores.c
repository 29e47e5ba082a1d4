/* Reads each window's advance and scores. Writes the label that fires, or -1, and the smoothed scores. */

#include <stdio.h>

#include "kws_listening.h"
#include "kws_model_detector.h"

int main(void)
{
    uint32_t advance;
    float scores[KWS_SPOTTER_N_LABELS];
    kws_detector_reset(&kws_model_detector);
    while (fread(&advance, sizeof advance, 1, stdin) && fread(scores, sizeof scores, 1, stdin)) {
        int32_t fired = kws_detector_push(&kws_model_detector, scores, advance);
        fwrite(&fired, sizeof fired, 1, stdout);
        fwrite(kws_model_detector.smoothed, sizeof scores, 1, stdout);
    }
    return 0;
}
