/*
 * The board's end of the kwscope link, protocol version 1. No heap and no library calls; little-endian CPUs.
 *
 * Describe the board in a kws_board, call kws_link_init, then hand over received bytes and microphone samples.
 * Call everything from one thread, never from an interrupt. A callback may call only what is marked for it.
 * printf may share the UART, from that same thread.
 */

#ifndef KWS_LINK_H
#define KWS_LINK_H

#include "kws_frame.h"

#ifdef __cplusplus
extern "C" {
#endif

#define KWS_PROTOCOL_VERSION 1

/* Microphone samples gathered for one frame. At lower rates the link stops at 20 ms. */
#ifndef KWS_AUDIO_FRAME_SAMPLES
#define KWS_AUDIO_FRAME_SAMPLES 320u
#endif

typedef enum { KWS_FLOAT32 = 1, KWS_FLOAT16, KWS_INT8, KWS_UINT8, KWS_INT16, KWS_INT32 } kws_format;

enum { KWS_MODE_LISTEN = 1, KWS_MODE_FEED = 2, KWS_MODE_RECORD = 4, KWS_MODE_CLIP = 8, KWS_MODE_TENSOR = 16 };

enum {
    KWS_OUTPUT_AUDIO = 1,
    KWS_OUTPUT_SCORES = 2,
    KWS_OUTPUT_FEATURES = 4,
    KWS_OUTPUT_SPECTRUM = 8,
    KWS_OUTPUT_MEL = 16,
    KWS_OUTPUT_LOG_MEL = 32,
    KWS_OUTPUT_INPUT = 64,
    KWS_OUTPUT_EMBEDDING = 128,
    KWS_OUTPUT_DETECTIONS = 256
};

/* real = (number - zero_point) * scale */
typedef struct {
    const void *data;
    uint32_t count;
    kws_format format;
    float scale;
    int32_t zero_point;
} kws_values;

typedef struct kws_link kws_link;

/* Leave what the board lacks as zero; the link offers the modes that the rest allows. */
typedef struct {
    void *context; /* For `write`, `microphone`, `is_behind` and `cycles`. */
    kws_write_fn write;
    uint32_t receive_buffer; /* Bytes that the UART driver holds while a callback computes. */

    /* Starts or stops the calls of kws_link_microphone. Returns false on failure. */
    bool (*microphone)(void *context, bool on);

    /*
     * Computes the features [frames][coefficients] of `audio[0..clip_samples)`, and from them `input`.
     * `advance` is how many samples the audio has slid since the last call, or 0 if it is unrelated.
     */
    bool (*features)(kws_link *link, uint32_t advance, kws_values *features);

    /* Runs the network on `input`. */
    bool (*infer)(kws_link *link, kws_values *scores);

    /* Gets each frame that the link does not know, after its credit; it may answer through `link->encoder`. */
    void (*other_frame)(kws_link *link, const kws_frame *frame);

    bool (*is_behind)(void *context);  /* While it returns true, the microphone's windows are left out. */
    uint32_t (*cycles)(void *context); /* A counter at `clock_hz` that may wrap. */
    uint32_t clock_hz;

    int16_t *audio; /* Holds the window or a recording: at least `clip_samples`. */
    uint32_t audio_samples;
    uint32_t sample_rate;
    uint32_t clip_samples;
    uint32_t hop_samples; /* With `features`: a multiple of `frame_step`, and neither is 0. */
    uint32_t frame_step;
    uint32_t frames;
    uint32_t coefficients;
    uint32_t stages; /* The KWS_OUTPUT_ bits that the callbacks send with kws_link_send_tensor. */

    void *input;
    uint32_t input_size; /* In numbers. */
    kws_format input_format;
    bool scores_are_logits;

    /* Together under 8,000 bytes. */
    const char *name;
    const char *firmware;
    const char *model_name;
    const char *model_id;
    const char *labels;    /* Separated by \n. */
    const char *front_end; /* A JSON object of kwscope config keys. */

    bool decides; /* The callbacks run a detector on live streams, and call kws_link_send_detection. */
} kws_board;

/* Callbacks may read `board`, and `other_frame` may use `encoder`; the rest is private. */
struct kws_link {
    const kws_board *board;
    uint32_t job; /* Whole words, which RV32 reads with its short instructions. */
    uint32_t mode;
    uint32_t outputs;
    uint32_t has_origin;
    uint32_t gathered;    /* Samples in `microphone_frame`. */
    uint32_t length;      /* Of a recording, clip or tensor. */
    uint32_t position;    /* The next sample or number. */
    uint32_t origin;      /* Of the stream's grid of windows. */
    uint32_t hop;
    uint32_t until_window; /* Samples that the window still lacks. */
    uint32_t advance;      /* Samples slid since features were computed, or 0. */
    uint32_t send_cycles;  /* Spent on sending stages, which is not the callbacks' work. */
    kws_encoder encoder;
    kws_decoder decoder;
    int16_t microphone_frame[KWS_AUDIO_FRAME_SAMPLES];
};

/* Sends the boot hello. `board` must outlive the link. */
void kws_link_init(kws_link *link, const kws_board *board);

/* Bytes from the UART, in pieces of any size. Replies and callbacks happen inside. */
void kws_link_receive(kws_link *link, const uint8_t *bytes, size_t size);

/* Microphone samples at `sample_rate`, in blocks of any size. Ignored unless the host is listening. */
void kws_link_microphone(kws_link *link, const int16_t *samples, size_t count);

/* Reports samples that were lost before the next block. */
void kws_link_microphone_lost(kws_link *link, uint32_t count);

/* From a callback: numbers `offset` onwards of a stage of `rows` x `columns`. Does nothing unless the host asked. */
void kws_link_send_tensor(kws_link *link, uint32_t kind, uint32_t rows, uint32_t columns, uint32_t offset,
                          const kws_values *values);

/* The rest is for a board that decides. It is inline, so that no other board pays for it. */

/* From a callback: how many samples at the end of the window are new in a live stream; 0 for a clip or a tensor. */
static inline uint32_t kws_link_live_hop(const kws_link *link)
{
    return link->mode & (KWS_MODE_LISTEN | KWS_MODE_FEED) ? link->hop : 0;
}

/* From a callback: the keyword with index `label` fired on this window. Does nothing unless the host asked. */
static inline void kws_link_send_detection(kws_link *link, uint32_t label, float score)
{
    const uint8_t detection_type = 0x13;
    if (!(link->outputs & KWS_OUTPUT_DETECTIONS))
        return;
    kws_frame_begin(&link->encoder, detection_type);
    kws_frame_put_number(&link->encoder, link->job, 1);
    kws_frame_put_number(&link->encoder, link->position, 4);
    kws_frame_put_number(&link->encoder, label, 2);
    kws_frame_put(&link->encoder, &score, 4);
    kws_frame_end(&link->encoder);
}

#ifdef __cplusplus
}
#endif

#endif
