/* The spotter with no link, for QEMU's MPS2 machines: it hears a WAV file, and prints its detections and its costs. */

#include <string.h>

#include "kws_spotter.h"
#include "mps2.h"
#include "semihosting.h"
#include "wav_header.h"

#define BLOCK_SAMPLES 160u
#define LONGEST_PATH 4096u
/* As in `kwscope detect`, so that a word at the file's very end is judged. */
#define SILENCE_AFTER (KWS_SPOTTER_CLIP_SAMPLES * 3u / 4u)
#define WATCHED_STACK_BYTES 0x40000u
#define UNTOUCHED 0xA5C3E10Fu
#define EXIT_FAULT 1
#define EXIT_BAD_INPUT 2

static host_file wav, out;
static wav_audio audio;

__attribute__((noreturn)) static void quit(const char *subject, const char *problem, uint32_t status)
{
    const char *parts[] = {"error: ", subject, ": ", problem, "\n"};
    host_file console = host_stderr();
    for (uint32_t i = 0; i < sizeof parts / sizeof *parts; i++)
        host_print(console, parts[i]);
    host_exit(status);
}

void mps2_fault(void)
{
    quit("the firmware", "it stopped with a hard fault", EXIT_FAULT);
}

/* Not inlined, so that the path has left the stack before that is measured. */
__attribute__((noinline)) static void open_wav(void)
{
    char path[LONGEST_PATH];
    if (!host_argument(path, sizeof path))
        quit("WAV", "its path is too long; move the file", EXIT_BAD_INPUT);
    if (!host_open(&wav, path))
        quit(path, "it cannot be opened; a relative path starts from the firmware's folder", EXIT_BAD_INPUT);
    const char *problem = wav_find_audio(host_read_at, &wav, host_size(wav), false, &audio);
    if (problem)
        quit(path, problem, EXIT_BAD_INPUT);
}

static volatile uint32_t *stack_floor(void)
{
    return (volatile uint32_t *)((uintptr_t)stack_top - WATCHED_STACK_BYTES);
}

static void mark_free_stack(void)
{
    uint32_t *in_use;
    __asm__ volatile("mov %0, sp" : "=r"(in_use));
    for (volatile uint32_t *word = stack_floor(); word < in_use; word++)
        *word = UNTOUCHED;
}

static uint32_t deepest_stack(void)
{
    volatile uint32_t *word = stack_floor();
    while (*word == UNTOUCHED)
        word++;
    return (uintptr_t)stack_top - (uintptr_t)word;
}

static uint32_t least(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

static void print_field(const char *before, uint64_t value, uint32_t decimals)
{
    host_print(out, before);
    host_print_number(out, value, decimals);
}

static void print_detection(const kws_detection *heard)
{
    static const char *const labels[] = {KWS_SPOTTER_JSON_LABELS};
    uint64_t position = least((uint32_t)heard->position, audio.samples);
    host_print(out, "{\"label\": ");
    host_print(out, labels[heard->index]);
    print_field(", \"score\": ", (uint32_t)(heard->score * 10000 + 0.5f), 4);
    print_field(", \"time\": ", (position * 1000 + KWS_SPOTTER_SAMPLE_RATE / 2) / KWS_SPOTTER_SAMPLE_RATE, 3);
    host_print(out, "}\n");
}

/* Plays `count` samples from `position` on, silence after the file's end, and returns the instructions that took. */
static uint64_t play(uint32_t position, uint32_t count)
{
    static int16_t block[BLOCK_SAMPLES];
    uint64_t instructions = 0;
    for (uint32_t end = position + count, size; position < end; position += size) {
        size = least(end - position, BLOCK_SAMPLES);
        uint32_t present = least(size, audio.samples - least(position, audio.samples));
        memset(block + present, 0, 2 * (size - present));
        if (present && !host_read_at(&wav, audio.start + 2 * position, block, 2 * present))
            quit("WAV", "it could not be read to its end", EXIT_BAD_INPUT);

        kws_detection heard;
        uint32_t before = mps2_instructions();
        kws_spotter_feed(block, size);
        bool has_heard = kws_spotter_take(&heard);
        instructions += mps2_instructions() - before;
        for (; has_heard; has_heard = kws_spotter_take(&heard))
            print_detection(&heard);
    }
    return instructions;
}

int main(void)
{
    open_wav();
    out = host_stdout();
    mark_free_stack();
    kws_spotter_start();

    /* Whole hops are counted, since a hop's work comes at its end. The silence after them, which may be cheaper, is not. */
    uint32_t counted = (audio.samples + KWS_SPOTTER_HOP_SAMPLES - 1) / KWS_SPOTTER_HOP_SAMPLES * KWS_SPOTTER_HOP_SAMPLES;
    uint64_t instructions = play(0, counted);
    uint32_t end = audio.samples + SILENCE_AFTER;
    play(counted, end - least(counted, end));

    print_field("{\"instructions_per_second\": ", instructions * KWS_SPOTTER_SAMPLE_RATE / counted, 0);
    print_field(", \"ram_bytes\": ", (uintptr_t)bss_end - (uintptr_t)data_start + deepest_stack(), 0);
    print_field(", \"flash_bytes\": ", (uintptr_t)flash_end, 0);
    host_print(out, "}\n");
    host_exit(0);
}
