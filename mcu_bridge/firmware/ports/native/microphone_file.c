#include "microphone_file.h"

#include <errno.h>
#include <string.h>

static bool read_at(void *file, uint32_t offset, void *bytes, uint32_t size)
{
    return !fseek(file, (long)offset, SEEK_SET) && fread(bytes, size, 1, file) == 1;
}

const char *microphone_file_open(microphone_file *source, const char *path)
{
    FILE *file = source->file = fopen(path, "rb");
    if (!file)
        return strerror(errno);
    if (fseek(file, 0, SEEK_END))
        return "it is not a plain file";
    unsigned long size = (unsigned long)ftell(file);
    return wav_find_audio(read_at, file, size < UINT32_MAX ? (uint32_t)size : UINT32_MAX, true, &source->audio);
}

void microphone_file_rewind(microphone_file *source)
{
    fseek(source->file, (long)source->audio.start, SEEK_SET);
    source->next = 0;
}

void microphone_file_read(microphone_file *source, int16_t *samples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (source->next == source->audio.samples && source->loops)
            microphone_file_rewind(source);
        if (source->next < source->audio.samples && fread(&samples[i], sizeof *samples, 1, source->file) == 1)
            source->next++;
        else
            samples[i] = 0;
    }
}
