#include "wav_header.h"

#include <string.h>

#include "kws_listening.h"

#define PCM 1u
#define EXTENSIBLE 0xFFFEu
#define RIFF_HEADER 12u
#define CHUNK_HEADER 8u

#define SPELT(number) #number
#define TEXT(macro) SPELT(macro)
#define RATE TEXT(KWS_SPOTTER_SAMPLE_RATE)
#define CONVERT "; convert it with: ffmpeg -i IN -ac 1 -ar " RATE " -c:a pcm_s16le OUT.wav"
#define UNSUITED(reason) "it is not 16-bit mono PCM at " RATE " Hz: " reason CONVERT

static uint32_t number(const uint8_t *bytes, uint32_t size)
{
    uint32_t value = 0;
    while (size--)
        value = value << 8 | bytes[size];
    return value;
}

static const char *check_format(wav_read_fn read, void *file, uint32_t start, uint32_t size)
{
    uint8_t format[26] = {0};
    if (size < 16 || !read(file, start, format, size < sizeof format ? size : sizeof format))
        return "its header is cut short; export it again";
    uint32_t tag = number(format, 2) == EXTENSIBLE ? number(format + 24, 2) : number(format, 2);
    if (number(format + 4, 4) != KWS_SPOTTER_SAMPLE_RATE)
        return UNSUITED("it has another sample rate");
    if (number(format + 2, 2) != 1)
        return UNSUITED("it has several channels");
    return tag == PCM && number(format + 14, 2) == 16 ? NULL : UNSUITED("its samples have another format");
}

static bool chunk_begins(wav_read_fn read, void *file, uint32_t offset, uint32_t file_size)
{
    uint8_t chunk[CHUNK_HEADER];
    if (!read(file, offset, chunk, sizeof chunk))
        return false;
    for (uint32_t i = 0; i < 4; i++)
        if (chunk[i] < ' ' || chunk[i] > '~')
            return false;
    return number(chunk + 4, 4) <= file_size - offset - CHUNK_HEADER;
}

static const char *walk_chunks(wav_read_fn read, void *file, uint32_t file_size, wav_audio *audio)
{
    const char *problem = "its header is cut short; export it again";
    uint8_t chunk[CHUNK_HEADER];
    for (uint32_t start = RIFF_HEADER; start < file_size && read(file, start, chunk, sizeof chunk);) {
        start += CHUNK_HEADER;
        uint32_t size = number(chunk + 4, 4), present = file_size - start;
        if (!memcmp(chunk, "fmt ", 4))
            problem = check_format(read, file, start, size);
        if (!memcmp(chunk, "data", 4)) {
            /* A recorder that wrote to a pipe, or was stopped, leaves a size that is too large, or 0. */
            if (size > present || (!size && !chunk_begins(read, file, start, file_size)))
                size = present;
            *audio = (wav_audio){start, size / 2};
        }
        if (size >= present)
            break;
        start += size + size % 2;
    }
    return problem;
}

const char *wav_find_audio(wav_read_fn read, void *file, uint32_t file_size, bool may_be_raw, wav_audio *audio)
{
    uint8_t head[RIFF_HEADER] = {0};
    const char *problem = NULL;
    *audio = (wav_audio){0, 0};
    if (!file_size)
        return "it is empty";
    if (!read(file, 0, head, file_size < sizeof head ? file_size : sizeof head))
        return "it is not a plain file";
    if (!memcmp(head, "fLaC", 4) || !memcmp(head, "OggS", 4) || !memcmp(head, "ID3", 3))
        return "it is compressed" CONVERT;
    if ((!memcmp(head, "RIFF", 4) || !memcmp(head, "RF64", 4)) && !memcmp(head + 8, "WAVE", 4))
        problem = walk_chunks(read, file, file_size, audio);
    else if (may_be_raw && memcmp(head, "RIF", 3))
        audio->samples = file_size / 2;
    else
        problem = "it is not a WAV file" CONVERT;
    return problem ? problem : audio->samples ? NULL : "it holds no samples";
}
