/* Frames of the kwscope wire protocol: 00 F5 F6, then COBS(type, sequence, payload, CRC-32), then 00. */

#ifndef KWS_FRAME_H
#define KWS_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The largest payload received. The default holds 20 ms of 16 kHz audio; 64 is the least. */
#ifndef KWS_MAX_PAYLOAD
#define KWS_MAX_PAYLOAD 672
#endif

#define KWS_MAX_SENT_PAYLOAD 8192u
#define KWS_HEADER_BYTES 3u
#define KWS_CRC_BYTES 4u

/* Sends all `size` bytes before it returns, or copies them. */
typedef void (*kws_write_fn)(void *context, const uint8_t *bytes, size_t size);

/* Zero it, then set `write` and `context`. */
typedef struct {
    kws_write_fn write;
    void *context;
    uint32_t crc;
    uint32_t sequence;
    uint32_t used;
    uint32_t code_index; /* Where the length of the open COBS run will go. */
    uint8_t buffer[384];
} kws_encoder;

void kws_frame_begin(kws_encoder *encoder, uint8_t type);
void kws_frame_put(kws_encoder *encoder, const void *bytes, size_t size);
/* The low `size` bytes of `value`, little-endian. */
void kws_frame_put_number(kws_encoder *encoder, uint32_t value, size_t size);
void kws_frame_end(kws_encoder *encoder);

/* Zero it before use. */
typedef struct {
    uint32_t damaged_frames;
    uint32_t crc;
    uint32_t used;
    uint32_t state;
    uint32_t run_left;
    uint32_t run_code;
    uint8_t body[KWS_HEADER_BYTES + KWS_MAX_PAYLOAD + KWS_CRC_BYTES];
} kws_decoder;

typedef struct {
    const uint8_t *payload; /* Valid until the decoder's next byte. */
    size_t size;
    uint32_t sequence;
    uint32_t type;
} kws_frame;

/* Returns true, and fills `frame`, when `byte` completes an intact frame. */
bool kws_frame_decode(kws_decoder *decoder, uint8_t byte, kws_frame *frame);

/* A little-endian number of `size` bytes, at any alignment. */
uint32_t kws_read_number(const uint8_t *bytes, size_t size);

#ifdef __cplusplus
}
#endif

#endif
