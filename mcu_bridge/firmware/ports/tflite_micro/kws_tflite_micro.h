/*
 * Puts your own TensorFlow Lite Micro interpreter behind the link, so that `kwscope validate --board` tests it with
 * your kernels and your arena. It needs only link/, and is C++.
 */

#ifndef KWS_TFLITE_MICRO_H
#define KWS_TFLITE_MICRO_H

#include <string.h>

#include "kws_link.h"
#include "tensorflow/lite/micro/micro_interpreter.h"

namespace kws_tflite_micro {

inline tflite::MicroInterpreter *&attached()
{
    static tflite::MicroInterpreter *interpreter;
    return interpreter;
}

/* Returns false for a type that the link cannot carry. */
inline bool describe(const TfLiteTensor &tensor, kws_values *values)
{
    static const struct {
        TfLiteType type;
        kws_format format;
        size_t size;
    } kinds[] = {{kTfLiteFloat32, KWS_FLOAT32, 4},
                 {kTfLiteInt8, KWS_INT8, 1},
                 {kTfLiteUInt8, KWS_UINT8, 1},
                 {kTfLiteInt16, KWS_INT16, 2}};
    for (const auto &kind : kinds) {
        if (kind.type != tensor.type)
            continue;
        bool is_quantised = kind.format != KWS_FLOAT32 && tensor.params.scale > 0;
        *values = {tensor.data.data, (uint32_t)(tensor.bytes / kind.size), kind.format,
                   is_quantised ? tensor.params.scale : 1, is_quantised ? tensor.params.zero_point : 0};
        return true;
    }
    return false;
}

inline bool infer(kws_link *link, kws_values *scores)
{
    tflite::MicroInterpreter &interpreter = *attached();
    /* A clip or a tensor owes nothing to the one before. */
    if (!kws_link_live_hop(link) && interpreter.Reset() != kTfLiteOk)
        return false;
    memcpy(interpreter.input(0)->data.data, link->board->input, interpreter.input(0)->bytes);
    return interpreter.Invoke() == kTfLiteOk && describe(*interpreter.output(0), scores);
}

} // namespace kws_tflite_micro

/*
 * Fills in the network's part of `board`, after AllocateTensors. Returns null, or what is wrong.
 *
 * `input` is a buffer as large as the input tensor. Invoke may overwrite the tensor itself, and the link runs the same
 * input again when the host has lost the scores.
 */
inline const char *kws_tflite_micro_attach(kws_board *board, tflite::MicroInterpreter *interpreter, void *input,
                                           size_t input_bytes)
{
    kws_values in, out;
    if (interpreter->inputs_size() != 1 || !interpreter->outputs_size())
        return "the model must have one input, and its scores as the first output";
    if (!kws_tflite_micro::describe(*interpreter->input(0), &in) ||
        !kws_tflite_micro::describe(*interpreter->output(0), &out))
        return "the model's input and output must be float32, int8, uint8 or int16";
    if (input_bytes < interpreter->input(0)->bytes)
        return "the buffer is smaller than the model's input tensor; enlarge it";
    kws_tflite_micro::attached() = interpreter;
    board->infer = kws_tflite_micro::infer;
    board->input = input;
    board->input_size = in.count;
    board->input_format = in.format;
    return nullptr;
}

#endif
