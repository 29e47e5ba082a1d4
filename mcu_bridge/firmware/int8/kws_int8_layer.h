/* One layer of an int8 network, and the kernels that run it. Activations are [height][width][channels].
 *
 * A layer that streams is described by its newest rows alone, so the kernels know nothing of streaming. */

#ifndef KWS_INT8_LAYER_H
#define KWS_INT8_LAYER_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kws_int8_layer kws_int8_layer;

/* `arena` holds the activations; `scratch` lies after them, in the same array. */
typedef void kws_int8_kernel(const kws_int8_layer *layer, int8_t *arena, uint32_t *scratch);

typedef struct {
    uint32_t height, width, channels;
} kws_int8_shape;

typedef struct {
    int32_t y, x;
} kws_int8_pair;

/* A channel's sum becomes (sum + bias) * multiplier / 2^31 / 2^(shift + 1). The bias holds the input's zero point. */
typedef struct {
    int32_t bias, multiplier;
} kws_int8_channel;

/* The newest `kept` bytes of a tensor, at `offset` in the arena. A step drops the oldest `fresh` and adds as many. */
typedef struct {
    uint32_t offset, kept, fresh;
} kws_int8_buffer;

struct kws_int8_layer {
    kws_int8_kernel *run;
    uint32_t input, other, output; /* Offsets in the arena. */
    kws_int8_buffer buffer;        /* It ends with the output. */
    uint32_t steps;                /* A window's result depends on so many of the latest steps of this layer. */
    kws_int8_shape in, out;
    kws_int8_pair kernel, stride, dilation, padding; /* The padding before the first row and column. */
    uint32_t groups;
    const uint32_t *weights; /* As each kernel says. Bytes are packed lowest first. */
    const kws_int8_channel *channels;
    const int8_t *shifts;
    int8_t input_zero, output_zero, low, high;
    int8_t only_shrinks; /* No shift is negative, and twice any sum fits 32 bits. */
};

/* Weights, each plus 128: [group][outputs / 4][patch / 4][4 outputs][4 of the patch]. A patch is [kernel y][kernel x]
 * [inputs of a group], filled up to a multiple of 8. Inputs count 128 higher too, which the bias takes out again. */
kws_int8_kernel kws_int8_convolution;
/* Weights: [channels / 4][kernel y][kernel x][4 channels]. */
kws_int8_kernel kws_int8_depthwise;
/* Over the whole height and width. */
kws_int8_kernel kws_int8_mean;
/* Padding is left out of the count. */
kws_int8_kernel kws_int8_average_pool;
kws_int8_kernel kws_int8_max_pool;
/* Its three channels rescale `input`, `other` and their sum. */
kws_int8_kernel kws_int8_add;
/* Weights: for each output, 1 more than its place in the input, or 0 for a real zero. */
kws_int8_kernel kws_int8_gather;
/* Weights: the exponential of a byte that lies 0 to 255 below the largest, as a fraction of 2^31. */
kws_int8_kernel kws_int8_softmax;
/* Weights: the output's byte for each input byte, from -128. */
kws_int8_kernel kws_int8_sigmoid;

#ifdef __cplusplus
}
#endif

#endif
