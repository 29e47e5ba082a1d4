/* Private to the link: the protocol's numbers, and the layout of each message. */

#ifndef KWS_MESSAGES_H
#define KWS_MESSAGES_H

#include "kws_link.h"

enum {
    KWS_HELLO_REQUEST = 0x01,
    KWS_HELLO = 0x02,
    KWS_PING = 0x03,
    KWS_PONG = 0x04,
    KWS_CREDIT = 0x05,
    KWS_ERROR = 0x06,
    KWS_START = 0x07,
    KWS_STOP = 0x08,
    KWS_REPEAT = 0x09,
    KWS_DONE = 0x0A,
    KWS_AUDIO = 0x10,
    KWS_TENSOR = 0x11,
    KWS_SCORES = 0x12
};

enum { KWS_UNSUPPORTED = 1, KWS_BAD_REQUEST, KWS_FAILED };

/* Any message from the host. Only the fields of its type are set. */
typedef struct {
    uint32_t type; /* 0 if it is unknown or too short. */
    uint32_t job, mode, outputs, hop, origin, format, token, reply_bytes;
    uint32_t position; /* Or a tensor's offset. */
    uint32_t count;    /* A length, or the items in `data`. */
    uint32_t ignored;
    const uint8_t *data; /* What follows the fields. */
    uint32_t data_size;
} kws_request;

void kws_read_request(const kws_frame *frame, kws_request *request);

/* The outputs that the board can give in `mode`; 0 if it lacks the mode. */
uint32_t kws_outputs_in_mode(const kws_board *board, uint32_t mode);
uint32_t kws_format_size(kws_format format);
uint32_t kws_audio_frame_samples(const kws_board *board);
uint32_t kws_cycles(const kws_board *board);

void kws_send_hello(kws_link *link, bool booted);
void kws_send_pong(kws_link *link, const kws_request *ping);
void kws_send_credit(kws_link *link, uint32_t sequence, uint32_t received);
void kws_send_error(kws_link *link, uint32_t code, const char *text);
void kws_send_done(kws_link *link);
void kws_send_audio(kws_link *link, uint32_t position, const int16_t *samples, uint32_t count);
void kws_send_scores(kws_link *link, const kws_values *scores, uint32_t feature_cycles, uint32_t inference_cycles);

#endif
