/*
 * Prints the live frames of the samples in audio.raw, or each window's last where the clip is needed; then the
 * instructions and the stack that they took.
 */

#include "kws_features.h"
#include "mps2.h"
#include "semihosting.h"

#define WATCHED_WORDS 4096
#define UNTOUCHED 0xA5C3E10Fu

static host_file audio, out;
static int8_t input[KWS_FEATURE_COUNT];

void mps2_fault(void)
{
    host_exit(1);
}

static void print(const int32_t *values, int count)
{
    for (int i = 0; i < count; i++) {
        host_print_number(out, (uint32_t)values[i], 0);
        host_print(out, " ");
    }
}

#if KWS_FEATURES_STREAM
static uint32_t listen(void)
{
    static int16_t block[160];
    uint32_t instructions = 0;
    kws_features_start(KWS_FEATURES_LIVE_FIRST);
    for (uint32_t offset = 0; host_read_at(&audio, offset, block, sizeof block); offset += sizeof block) {
        const int16_t *samples = block;
        for (size_t count = sizeof block / sizeof *block; count;) {
            uint32_t before = mps2_instructions();
            bool is_complete = kws_features_feed(&samples, &count);
            if (is_complete)
                kws_features_to_int8(kws_features_frame, input, 1);
            instructions += mps2_instructions() - before;
            print(kws_features_frame, is_complete * KWS_FEATURE_COUNT);
        }
    }
    return instructions;
}
#else
#include "kws_mfcc.h"
#include "kws_model.h"

/* The first window, which shares no frame, is not counted. */
static uint32_t listen(void)
{
    static int16_t clip[KWS_CLIP_SAMPLES];
    uint32_t instructions = 0;
    for (uint32_t offset = 0; host_read_at(&audio, offset, clip, sizeof clip); offset += 2 * KWS_HOP_SAMPLES) {
        uint32_t before = mps2_instructions();
        const float *rows = kws_mfcc(clip, offset ? KWS_HOP_SAMPLES : 0, NULL, NULL);
        for (int frame = 0; frame < KWS_MODEL_FRAMES; frame++) {
            kws_features_from_floats(rows + frame * KWS_FEATURE_COUNT, kws_features_frame);
            kws_features_to_int8(kws_features_frame, input, 1);
        }
        instructions += offset ? mps2_instructions() - before : 0;
        print(kws_features_frame, KWS_FEATURE_COUNT);
    }
    return instructions;
}
#endif

int main(void)
{
    out = host_stdout();
    host_open(&audio, "audio.raw");
    volatile uint32_t *top;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (int i = 1; i <= WATCHED_WORDS; i++)
        top[-i] = UNTOUCHED;
    int32_t figures[] = {(int32_t)listen(), 4 * WATCHED_WORDS};
    for (int i = WATCHED_WORDS; top[-i] == UNTOUCHED; i--)
        figures[1] -= 4;
    print(figures, 2);
    host_exit(0);
}
