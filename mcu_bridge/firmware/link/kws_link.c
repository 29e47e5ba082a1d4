/* Jobs: what the board does with the host's messages and the microphone's samples. */

#include "kws_messages.h"

#define STREAM_MODES (KWS_MODE_LISTEN | KWS_MODE_FEED)
#define MICROPHONE_MODES (KWS_MODE_LISTEN | KWS_MODE_RECORD)
#define NETWORK_OUTPUTS (KWS_OUTPUT_SCORES | KWS_OUTPUT_EMBEDDING | KWS_OUTPUT_DETECTIONS)
#define FILLED_GAPS_A_SECOND 10u

static bool microphone_is_on(const kws_link *link)
{
    return link->mode == KWS_MODE_LISTEN || (link->mode == KWS_MODE_RECORD && link->position < link->length);
}

static void end_job(kws_link *link)
{
    if (microphone_is_on(link))
        link->board->microphone(link->board->context, false);
    link->job = 0;
    link->mode = link->outputs = link->gathered = 0;
    link->position = link->origin = 0;
    link->has_origin = false;
}

static void fail(kws_link *link, uint32_t code, const char *text)
{
    kws_send_error(link, code, text);
    end_job(link);
}

static void refuse(kws_link *link)
{
    fail(link, KWS_BAD_REQUEST, NULL);
}

/* A clock that stands still while stages are sent. */
static uint32_t work_cycles(const kws_link *link)
{
    return kws_cycles(link->board) - link->send_cycles;
}

static void send_features(kws_link *link, kws_values *features)
{
    const kws_board *board = link->board;
    uint32_t new_rows = link->hop / board->frame_step, skipped = 0;
    if (link->mode & STREAM_MODES && new_rows < board->frames)
        skipped = (board->frames - new_rows) * board->coefficients;
    features->data = (const uint8_t *)features->data + skipped * kws_format_size(features->format);
    features->count = (uint32_t)board->frames * board->coefficients - skipped;
    kws_link_send_tensor(link, KWS_OUTPUT_FEATURES, board->frames, board->coefficients, skipped, features);
}

/* Sends the results of the window, clip or tensor that is now complete. */
static void compute(kws_link *link)
{
    const kws_board *board = link->board;
    kws_values values;
    uint32_t feature_cycles = 0, started = work_cycles(link);
    if (link->mode != KWS_MODE_TENSOR) {
        if (!board->features(link, link->advance, &values)) {
            fail(link, KWS_FAILED, "front end");
            return;
        }
        feature_cycles = work_cycles(link) - started;
        send_features(link, &values);
    }
    if (link->outputs & NETWORK_OUTPUTS && board->infer) {
        started = work_cycles(link);
        if (!board->infer(link, &values)) {
            fail(link, KWS_FAILED, "network");
            return;
        }
        if (link->outputs & KWS_OUTPUT_SCORES)
            kws_send_scores(link, &values, feature_cycles, work_cycles(link) - started);
    }
    if (link->mode & (KWS_MODE_CLIP | KWS_MODE_TENSOR))
        kws_send_done(link);
}

static bool scores_windows(const kws_link *link)
{
    return link->outputs & ~KWS_OUTPUT_AUDIO;
}

static void restart_stream(kws_link *link, uint32_t position, uint32_t origin)
{
    link->position = position;
    link->origin = origin;
    link->has_origin = true;
    link->advance = 0;
    if (link->hop)
        link->until_window = link->hop - (position - origin) % link->hop;
    for (uint32_t i = 0; i < link->board->clip_samples; i++)
        link->board->audio[i] = 0;
}

static void finish_window(kws_link *link)
{
    const kws_board *board = link->board;
    if (link->mode == KWS_MODE_FEED || !board->is_behind || !board->is_behind(board->context)) {
        compute(link);
        link->advance = link->hop;
    } else if (link->advance) {
        link->advance = link->advance < board->clip_samples ? link->advance + link->hop : 0;
    }
    /* Sliding keeps the window in one piece, which is how MFCC kernels want it. */
    for (uint32_t i = link->hop; i < board->clip_samples; i++)
        board->audio[i - link->hop] = board->audio[i];
    link->until_window = link->hop;
}

static void stream_sample(kws_link *link, int16_t sample)
{
    const kws_board *board = link->board;
    link->position++;
    if (!scores_windows(link))
        return;
    if (link->until_window <= board->clip_samples)
        board->audio[board->clip_samples - link->until_window] = sample;
    if (--link->until_window == 0)
        finish_window(link);
}

static bool is_short_gap(const kws_link *link, uint32_t samples)
{
    return samples <= link->board->sample_rate / FILLED_GAPS_A_SECOND;
}

static void flush_microphone(kws_link *link)
{
    uint32_t count = link->gathered;
    link->gathered = 0;
    if (link->outputs & KWS_OUTPUT_AUDIO)
        kws_send_audio(link, link->position, link->microphone_frame, count);
    for (uint32_t i = 0; i < count; i++)
        stream_sample(link, link->microphone_frame[i]);
}

static void send_recording(kws_link *link, uint32_t position, uint32_t count)
{
    kws_send_audio(link, position, link->board->audio + position, count);
    kws_send_done(link);
}

void kws_link_microphone(kws_link *link, const int16_t *samples, size_t count)
{
    const kws_board *board = link->board;
    uint32_t frame_samples = kws_audio_frame_samples(board);
    for (; count && microphone_is_on(link); count--) {
        if (link->mode == KWS_MODE_LISTEN) {
            link->microphone_frame[link->gathered++] = *samples++;
            if (link->gathered == frame_samples)
                flush_microphone(link);
            continue;
        }
        board->audio[link->position++] = *samples++;
        if (link->position == link->length) {
            board->microphone(board->context, false);
            send_recording(link, 0, link->length);
        }
    }
}

void kws_link_microphone_lost(kws_link *link, uint32_t count)
{
    if (!count || !microphone_is_on(link))
        return;
    if (link->mode == KWS_MODE_RECORD) {
        fail(link, KWS_FAILED, "microphone");
        return;
    }
    flush_microphone(link);
    if (!is_short_gap(link, count))
        restart_stream(link, link->position + count, link->position + count);
    else
        while (count--)
            stream_sample(link, 0);
}

static bool sizes_suit(const kws_link *link, uint32_t mode)
{
    const kws_board *board = link->board;
    if (mode & STREAM_MODES)
        return !scores_windows(link) || link->hop % board->hop_samples == 0;
    if (mode == KWS_MODE_TENSOR)
        return link->length == board->input_size;
    return link->length && link->length <= (mode == KWS_MODE_CLIP ? board->clip_samples : board->audio_samples);
}

static void start(kws_link *link, const kws_request *request)
{
    const kws_board *board = link->board;
    uint32_t mode = request->mode, offered = kws_outputs_in_mode(board, mode);
    link->job = request->job;
    link->outputs = request->outputs;
    link->length = request->count;
    link->hop = request->hop ? request->hop : board->hop_samples;
    if (!offered || link->outputs & ~offered) {
        fail(link, KWS_UNSUPPORTED, NULL);
    } else if (!link->job || !sizes_suit(link, mode)) {
        refuse(link);
    } else if (mode & MICROPHONE_MODES && !board->microphone(board->context, true)) {
        fail(link, KWS_FAILED, "microphone");
    } else {
        link->mode = mode;
        if (mode & (KWS_MODE_LISTEN | KWS_MODE_CLIP))
            restart_stream(link, 0, 0);
    }
}

/* Restarts the stream if the audio does not continue it, and returns the position that it will reach. */
static uint32_t place_in_stream(kws_link *link, const kws_request *audio)
{
    int32_t gap = (int32_t)(audio->position - link->position);
    if (!link->has_origin || audio->origin != link->origin || (gap > 0 && !is_short_gap(link, (uint32_t)gap)))
        restart_stream(link, audio->position, audio->origin);
    uint32_t end = audio->position + audio->count;
    return (int32_t)(end - link->position) > 0 ? end : link->position;
}

/* Zeros fill the gap before the audio, and what came before already is passed over. */
static void feed(kws_link *link, const kws_request *audio, uint32_t end)
{
    while (link->mode && link->position != end) {
        uint32_t index = link->position - audio->position;
        stream_sample(link, index < audio->count ? (int16_t)kws_read_number(audio->data + 2 * index, 2) : 0);
    }
}

/* Keeps a piece that continues the clip or tensor, and returns whether it is the last. */
static bool store_piece(kws_link *link, const kws_request *piece, void *buffer, uint32_t item_size)
{
    if (piece->position != link->position || !piece->count || piece->count * item_size > piece->data_size)
        return false;
    if (piece->count > link->length - link->position) {
        refuse(link);
        return false;
    }
    uint8_t *target = (uint8_t *)buffer + link->position * item_size;
    for (uint32_t i = 0; i < piece->count * item_size; i++)
        target[i] = piece->data[i];
    link->position += piece->count;
    return link->position == link->length;
}

/* Does what is quick, so that the credit can go out. Returns whether the job's results are due. */
static bool take_for_job(kws_link *link, const kws_request *request)
{
    const kws_board *board = link->board;
    if (request->type == KWS_AUDIO && link->mode == KWS_MODE_CLIP)
        return store_piece(link, request, board->audio, 2);
    if (request->type == KWS_TENSOR && link->mode == KWS_MODE_TENSOR) {
        if (request->outputs == KWS_OUTPUT_INPUT && request->format == board->input_format)
            return store_piece(link, request, board->input, kws_format_size(board->input_format));
        refuse(link);
    }
    if (request->type != KWS_REPEAT || link->mode < KWS_MODE_RECORD || link->position != link->length)
        return false;
    if (link->mode != KWS_MODE_RECORD ||
        (request->position <= link->length && request->count <= link->length - request->position))
        return true;
    refuse(link);
    return false;
}

static void on_frame(kws_link *link, const kws_frame *frame)
{
    kws_request request;
    kws_read_request(frame, &request);
    if (request.type == KWS_START || request.type == KWS_STOP)
        end_job(link);
    if (request.type == KWS_START)
        start(link, &request);
    bool is_ours = request.job == link->job;
    bool results_due = is_ours && take_for_job(link, &request);
    bool feeds = is_ours && request.type == KWS_AUDIO && link->mode == KWS_MODE_FEED &&
                 2 * request.count <= request.data_size;
    uint32_t received = feeds ? place_in_stream(link, &request) : link->position;

    kws_send_credit(link, frame->sequence, received);

    if (feeds)
        feed(link, &request, received);
    else if (results_due && link->mode == KWS_MODE_RECORD)
        send_recording(link, request.position, request.count);
    else if (results_due)
        compute(link);
    else if (request.type == KWS_HELLO_REQUEST)
        kws_send_hello(link, false);
    else if (request.type == KWS_PING && request.count <= request.data_size)
        kws_send_pong(link, &request);
    else if (!request.type && link->board->other_frame)
        link->board->other_frame(link, frame);
}

void kws_link_receive(kws_link *link, const uint8_t *bytes, size_t size)
{
    kws_frame frame;
    while (size--)
        if (kws_frame_decode(&link->decoder, *bytes++, &frame))
            on_frame(link, &frame);
}

void kws_link_init(kws_link *link, const kws_board *board)
{
    for (size_t i = 0; i < sizeof *link; i++)
        ((uint8_t *)link)[i] = 0;
    link->board = board;
    link->encoder.write = board->write;
    link->encoder.context = board->context;
    kws_send_hello(link, true);
}
