/* A user's application, with its UART on standard input and output:  application TENSOR_TYPE BUFFER_BYTES */

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "kws_tflite_micro.h"

static void uart_write(void *, const uint8_t *bytes, size_t size)
{
    fwrite(bytes, 1, size, stdout);
    fflush(stdout);
}

int main(int, char **arguments)
{
    static tflite::MicroInterpreter interpreter((TfLiteType)atoi(arguments[1]));
    static std::vector<uint8_t> input(atoi(arguments[2]));
    static kws_board board;
    static kws_link state;
    board.write = uart_write;
    board.receive_buffer = 256;
    board.scores_are_logits = true;
    if (const char *problem = kws_tflite_micro_attach(&board, &interpreter, input.data(), input.size())) {
        puts(problem);
        return 0;
    }
    kws_link_init(&state, &board);
    uint8_t bytes[64];
    for (ssize_t size; (size = read(STDIN_FILENO, bytes, sizeof bytes)) > 0;)
        kws_link_receive(&state, bytes, size);
    return 0;
}
