/* Finds the samples in a WAV file, for the ports whose microphone is a file. */

#ifndef WAV_HEADER_H
#define WAV_HEADER_H

#include <stdbool.h>
#include <stdint.h>

/* Returns whether all `size` bytes were there. */
typedef bool (*wav_read_fn)(void *file, uint32_t offset, void *bytes, uint32_t size);

typedef struct {
    uint32_t start; /* In bytes. */
    uint32_t samples;
} wav_audio;

/* Returns NULL, or why the file cannot be used. A file with no header counts as bare samples if `may_be_raw`. */
const char *wav_find_audio(wav_read_fn read, void *file, uint32_t file_size, bool may_be_raw, wav_audio *audio);

#endif
