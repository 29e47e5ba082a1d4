/* A WAV or raw file of mono int16 that stands in for a microphone. */

#ifndef MICROPHONE_FILE_H
#define MICROPHONE_FILE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "wav_header.h"

typedef struct {
    FILE *file;
    wav_audio audio;
    uint32_t next;
    bool loops;
} microphone_file;

/* Returns NULL, or why the file cannot be used. */
const char *microphone_file_open(microphone_file *source, const char *path);
void microphone_file_rewind(microphone_file *source);
/* After the end comes silence, or the start again. */
void microphone_file_read(microphone_file *source, int16_t *samples, size_t count);

#endif
