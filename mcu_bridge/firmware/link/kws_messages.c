#include "kws_messages.h"

#define AUDIO_FRAMES_A_SECOND 50u
#define PONG_HEAD_BYTES 10u
/* Small enough that a damaged byte costs little, and large enough that the heads do. */
#define TENSOR_PIECE_BYTES 512u

/* A field in one byte: its word in kws_request, and its size on the wire. */
#define FIELD(name, size) (offsetof(kws_request, name) / 4 << 4 | (size))
#define END 0

static const uint8_t layouts[] = {
    KWS_HELLO_REQUEST, END,
    KWS_STOP, END,
    KWS_PING, FIELD(token, 4), FIELD(reply_bytes, 2), FIELD(count, 2), END,
    KWS_START, FIELD(job, 1), FIELD(mode, 2), FIELD(outputs, 2), FIELD(count, 4), FIELD(hop, 4), END,
    KWS_REPEAT, FIELD(job, 1), FIELD(position, 4), FIELD(count, 4), END,
    KWS_AUDIO, FIELD(job, 1), FIELD(position, 4), FIELD(origin, 4), FIELD(count, 2), END,
    KWS_TENSOR, FIELD(job, 1), FIELD(outputs, 2), FIELD(ignored, 8), FIELD(position, 4), FIELD(format, 1),
    FIELD(ignored, 8), FIELD(count, 2), END,
};

void kws_read_request(const kws_frame *frame, kws_request *request)
{
    const uint8_t *field = layouts;
    request->type = request->job = 0;
    request->data = frame->payload;
    request->data_size = (uint32_t)frame->size;
    while (*field++ != frame->type) {
        while (*field++ != END) {
        }
        if (field == layouts + sizeof layouts)
            return;
    }
    for (; *field != END; field++) {
        uint32_t size = *field & 15u;
        if (size > request->data_size)
            return;
        *(uint32_t *)((uint8_t *)request + 4 * (*field >> 4)) = kws_read_number(request->data, size);
        request->data += size;
        request->data_size -= size;
    }
    request->type = frame->type;
}

uint32_t kws_outputs_in_mode(const kws_board *board, uint32_t mode)
{
    unsigned audio = board->microphone ? KWS_OUTPUT_AUDIO : 0;
    unsigned scores = board->infer ? KWS_OUTPUT_SCORES : 0;
    unsigned windows = board->features ? KWS_OUTPUT_FEATURES | scores : 0;
    unsigned live = windows && board->decides ? windows | KWS_OUTPUT_DETECTIONS : windows;
    switch (mode) {
    case KWS_MODE_LISTEN:
        return audio ? audio | live : 0;
    case KWS_MODE_FEED:
        return live;
    case KWS_MODE_RECORD:
        return board->audio_samples ? audio : 0;
    case KWS_MODE_CLIP:
        return windows ? windows | board->stages : 0;
    case KWS_MODE_TENSOR:
        return scores && board->input_size ? scores | (board->stages & KWS_OUTPUT_EMBEDDING) : 0;
    default:
        return 0;
    }
}

uint32_t kws_format_size(kws_format format)
{
    static const uint8_t sizes[] = {4, 4, 2, 1, 1, 2, 4};
    return sizes[format];
}

uint32_t kws_audio_frame_samples(const kws_board *board)
{
    uint32_t most = board->sample_rate / AUDIO_FRAMES_A_SECOND;
    return most < KWS_AUDIO_FRAME_SAMPLES ? most : KWS_AUDIO_FRAME_SAMPLES;
}

uint32_t kws_cycles(const kws_board *board)
{
    return board->cycles ? board->cycles(board->context) : 0;
}

static void put8(kws_link *link, uint32_t value)
{
    kws_frame_put_number(&link->encoder, value, 1);
}

static void put16(kws_link *link, uint32_t value)
{
    kws_frame_put_number(&link->encoder, value, 2);
}

static void put32(kws_link *link, uint32_t value)
{
    kws_frame_put_number(&link->encoder, value, 4);
}

static void put_text(kws_link *link, const char *text)
{
    uint32_t size = 0;
    while (text && text[size])
        size++;
    put16(link, size);
    kws_frame_put(&link->encoder, text, size);
}

static void put_values(kws_link *link, const kws_values *values, uint32_t first, uint32_t count)
{
    uint32_t size = kws_format_size(values->format);
    put8(link, values->format);
    kws_frame_put(&link->encoder, &values->scale, 4);
    put32(link, (uint32_t)values->zero_point);
    put16(link, count);
    kws_frame_put(&link->encoder, (const uint8_t *)values->data + first * size, count * size);
}

static void begin_for_job(kws_link *link, uint8_t type)
{
    kws_frame_begin(&link->encoder, type);
    put8(link, link->job);
}

void kws_send_hello(kws_link *link, bool booted)
{
    const kws_board *board = link->board;
    uint32_t modes = 0, outputs = 0;
    for (uint32_t mode = KWS_MODE_LISTEN; mode <= KWS_MODE_TENSOR; mode <<= 1) {
        uint32_t offered = kws_outputs_in_mode(board, mode);
        outputs |= offered;
        modes |= offered ? mode : 0;
    }
    kws_frame_begin(&link->encoder, KWS_HELLO);
    put8(link, KWS_PROTOCOL_VERSION);
    put16(link, booted); /* The second byte says that the board is not virtual. */
    put16(link, modes);
    put16(link, outputs);
    put32(link, board->receive_buffer);
    put16(link, KWS_MAX_PAYLOAD);
    put32(link, board->sample_rate);
    put8(link, KWS_INT16);
    put32(link, board->clip_samples);
    put32(link, board->hop_samples);
    put32(link, board->audio_samples);
    put8(link, board->input_format ? board->input_format : KWS_FLOAT32);
    put32(link, board->input_size);
    put32(link, board->clock_hz);
    put_text(link, board->name);
    put_text(link, board->firmware);
    put_text(link, board->model_name);
    put_text(link, board->model_id);
    put_text(link, board->labels);
    put_text(link, board->front_end);
    kws_frame_end(&link->encoder);
}

void kws_send_pong(kws_link *link, const kws_request *ping)
{
    uint32_t reply_bytes = ping->reply_bytes;
    if (reply_bytes > KWS_MAX_SENT_PAYLOAD - PONG_HEAD_BYTES)
        reply_bytes = KWS_MAX_SENT_PAYLOAD - PONG_HEAD_BYTES;
    kws_frame_begin(&link->encoder, KWS_PONG);
    put32(link, ping->token);
    put32(link, link->decoder.damaged_frames);
    put16(link, reply_bytes);
    for (uint32_t i = 0; i < reply_bytes; i++)
        put8(link, i < ping->count ? ping->data[i] : i);
    kws_frame_end(&link->encoder);
}

void kws_send_credit(kws_link *link, uint32_t sequence, uint32_t received)
{
    kws_frame_begin(&link->encoder, KWS_CREDIT);
    put16(link, sequence);
    put8(link, link->job);
    put32(link, received);
    kws_frame_end(&link->encoder);
}

void kws_send_error(kws_link *link, uint32_t code, const char *text)
{
    begin_for_job(link, KWS_ERROR);
    put8(link, code);
    put_text(link, text);
    kws_frame_end(&link->encoder);
}

void kws_send_done(kws_link *link)
{
    begin_for_job(link, KWS_DONE);
    kws_frame_end(&link->encoder);
}

void kws_send_audio(kws_link *link, uint32_t position, const int16_t *samples, uint32_t count)
{
    uint32_t most = kws_audio_frame_samples(link->board);
    for (uint32_t first = 0; first < count; first += most) {
        uint32_t piece = count - first < most ? count - first : most;
        begin_for_job(link, KWS_AUDIO);
        put32(link, position + first);
        put32(link, link->origin);
        put16(link, piece);
        kws_frame_put(&link->encoder, samples + first, 2 * piece);
        kws_frame_end(&link->encoder);
    }
}

void kws_send_scores(kws_link *link, const kws_values *scores, uint32_t feature_cycles, uint32_t inference_cycles)
{
    begin_for_job(link, KWS_SCORES);
    put32(link, link->position);
    put_values(link, scores, 0, scores->count);
    put8(link, link->board->scores_are_logits);
    put32(link, feature_cycles);
    put32(link, inference_cycles);
    kws_frame_end(&link->encoder);
}

void kws_link_send_tensor(kws_link *link, uint32_t kind, uint32_t rows, uint32_t columns, uint32_t offset,
                          const kws_values *values)
{
    if (!(link->outputs & kind))
        return;
    uint32_t started = kws_cycles(link->board);
    uint32_t most = TENSOR_PIECE_BYTES / kws_format_size(values->format);
    for (uint32_t first = 0; first < values->count; first += most) {
        begin_for_job(link, KWS_TENSOR);
        put16(link, kind);
        put32(link, link->position);
        put16(link, rows);
        put16(link, columns);
        put32(link, offset + first);
        put_values(link, values, first, values->count - first < most ? values->count - first : most);
        kws_frame_end(&link->encoder);
    }
    link->send_cycles += kws_cycles(link->board) - started;
}
