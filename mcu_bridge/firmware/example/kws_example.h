/* The example application: the front end and the network of model/, behind the link's callbacks. */

#ifndef KWS_EXAMPLE_H
#define KWS_EXAMPLE_H

#include "kws_link.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A board that lacks only what its port knows: name, UART, microphone and clock. */
kws_board kws_example_board(void);

#ifdef __cplusplus
}
#endif

#endif
