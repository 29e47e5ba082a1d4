/*
 * A keyword spotter: microphone samples in, keywords out. It needs no link, heap or host.
 *
 *     kws_spotter_start();
 *     for (;;) {
 *         kws_spotter_feed(samples, count);
 *         while (kws_spotter_take(&heard))
 *             puts(heard.label);
 *     }
 *
 * Its state is static. Call it from one thread, never from an interrupt.
 */

#ifndef KWS_SPOTTER_H
#define KWS_SPOTTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kws_listening.h" /* KWS_SPOTTER_SAMPLE_RATE */

#ifdef __cplusplus
extern "C" {
#endif

/* Detections that wait to be taken. Beyond this many, the oldest gives way. */
#ifndef KWS_SPOTTER_QUEUE
#define KWS_SPOTTER_QUEUE 8u
#endif

typedef struct {
    const char *label; /* UTF-8, valid for ever. */
    uint32_t index;    /* Its place among the model's labels. */
    float score;       /* From the keyword's threshold to 1. */
    uint64_t position; /* Samples fed since the start when it fired. */
} kws_detection;

/* Begins as if silence had come before. Call it again after a break in the audio. */
void kws_spotter_start(void);

/* Mono samples at KWS_SPOTTER_SAMPLE_RATE, in blocks of any size. All the computing happens inside. */
void kws_spotter_feed(const int16_t *samples, size_t count);

/* Hands over the oldest detection that waits, or returns false. */
bool kws_spotter_take(kws_detection *detection);

#ifdef __cplusplus
}
#endif

#endif
