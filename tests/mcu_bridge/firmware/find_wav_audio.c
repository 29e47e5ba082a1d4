/* Reads files, each after its size. Prints where each one's audio starts and its samples, or 0 0 if it is refused. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "wav_header.h"

static uint32_t file_size;

static bool read_at(void *file, uint32_t offset, void *bytes, uint32_t size)
{
    return (uint64_t)offset + size <= file_size && memcpy(bytes, (uint8_t *)file + offset, size);
}

int main(void)
{
    static uint8_t file[4096];
    while (fread(&file_size, sizeof file_size, 1, stdin) && fread(file, 1, file_size, stdin) == file_size) {
        wav_audio audio;
        if (wav_find_audio(read_at, file, file_size, false, &audio))
            audio = (wav_audio){0, 0};
        printf("%u %u\n", audio.start, audio.samples);
    }
    return 0;
}
