/* features FIRST SIZE...: feeds stdin's samples in blocks of those sizes, and writes each frame and then its int8. */

#include <stdio.h>
#include <stdlib.h>

#include "kws_features.h"

static void write_frame(void)
{
    int8_t input[2 * KWS_FEATURE_COUNT];
    kws_features_to_int8(kws_features_frame, input, 2);
    fwrite(kws_features_frame, sizeof kws_features_frame, 1, stdout);
    for (int k = 0; k < KWS_FEATURE_COUNT; k++)
        putchar(input[2 * k]);
}

int main(int argc, char **argv)
{
    /* An earlier stream, of which nothing may remain. */
    static const int16_t click[] = {30000, -30000, 12345};
    kws_features_start(2);
    const int16_t *samples = click;
    for (size_t count = 3; kws_features_feed(&samples, &count);) {
    }

    kws_features_start((uint32_t)atoi(argv[1]));
    write_frame();
    for (int turn = 0; !feof(stdin); turn++) {
        size_t size = (size_t)atoi(argv[2 + turn % (argc - 2)]);
        int16_t *block = (int16_t *)malloc(size * sizeof *block); /* No larger, so that ASan sees a read beyond it. */
        samples = block;
        for (size_t count = size ? fread(block, sizeof *block, size, stdin) : 0; kws_features_feed(&samples, &count);)
            write_frame();
        free(block);
    }
    return 0;
}
