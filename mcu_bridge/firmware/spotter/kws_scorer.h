/* Inside the spotter: the front end and the network, a hop at a time. A folder holds the one that suits its model. */

#ifndef KWS_SCORER_H
#define KWS_SCORER_H

#include <stddef.h>
#include <stdint.h>

/* Begins as if silence had come before. */
void kws_scorer_start(void);

/* Samples that end within the hop. */
void kws_scorer_hear(const int16_t *samples, size_t count);

/* The probabilities of the window that ends with this hop. */
const float *kws_scorer_finish_hop(void);

#endif
