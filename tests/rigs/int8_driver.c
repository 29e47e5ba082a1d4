/* Runs int8/ on the rows of kws_test_rows.h: as a stream, then each window whole, then after a reset.
 * Prints a line of hexadecimal words for each result: the instructions that it took, the bytes, and the scores' bits. */

#include <string.h>

#include "kws_int8.h"
#include "kws_test_rows.h"

#ifdef __arm__
#include "mps2.h"
#include "semihosting.h"
#define INSTRUCTIONS() mps2_instructions()
#define PRINT(text) host_print(host_stdout(), text)
#define EXIT() host_exit(0)
void mps2_fault(void)
{
    host_exit(1);
}
#else
#include <stdio.h>
#define INSTRUCTIONS() 0
#define PRINT(text) fputs(text, stdout)
#define EXIT() return 0
#endif

#define HOP (KWS_INT8_HOP_FRAMES * KWS_INT8_COEFFICIENTS)
#define WINDOW (KWS_INT8_FRAMES * KWS_INT8_COEFFICIENTS)

static kws_int8 network;

static char *put(char *text, uint32_t word)
{
    for (int shift = 28; shift >= 0; shift -= 4)
        *text++ = "0123456789abcdef"[word >> shift & 15];
    *text++ = ' ';
    return text;
}

static void report(void judge(kws_int8 *, const int8_t *), const int8_t *rows)
{
    static float scores[KWS_INT8_OUTPUTS];
    static char line[18 * KWS_INT8_OUTPUTS + 11];
    uint32_t began = INSTRUCTIONS(), bits;
    judge(&network, rows);
    kws_int8_scores(&network, scores);
    char *end = put(line, INSTRUCTIONS() - began);
    for (int i = 0; i < KWS_INT8_OUTPUTS; i++)
        end = put(end, (uint32_t)kws_int8_output(&network)[i]);
    for (int i = 0; i < KWS_INT8_OUTPUTS; i++) {
        memcpy(&bits, scores + i, 4);
        end = put(end, bits);
    }
    *end = '\n';
    PRINT(line);
}

int main(void)
{
    memset(&network, 0xA5, sizeof network);
    report(kws_int8_run, kws_test_rows);
    for (size_t end = WINDOW + HOP; end <= sizeof kws_test_rows; end += HOP)
        report(kws_int8_step, kws_test_rows + end - HOP);
    for (size_t end = WINDOW; end <= sizeof kws_test_rows; end += HOP) {
        memset(&network, (int)end, sizeof network);
        report(kws_int8_run, kws_test_rows + end - WINDOW);
    }
    report(kws_int8_reset, kws_test_rows);
    EXIT();
}
