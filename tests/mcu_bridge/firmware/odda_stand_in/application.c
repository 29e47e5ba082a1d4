/*
 * An application of ODDA's build, with kwscope's example kernels inside: bytes in, a backbone that ends in bytes,
 * and a float classifier. The environment sets EPS_IN, and FAULT to "backbone" or "classifier".
 */

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kws_layers.h"
#include "kws_mfcc.h"
#include "kws_odda.h"
#include "net.h"
#include "network.h"
#include "preprocess.h"

#define N_LAYERS (sizeof kws_layers / sizeof *kws_layers)
#define TRUE_EPS 0.0625f

static uint8_t memory[L2_MEMORY_SIZE];
static float arena[KWS_ARENA_SIZE];

void *l2_buffer = memory, *l2_buffer_wgt_upd;
struct pi_device cluster_dev;
struct pi_cluster_conf cl_conf;
struct pi_cluster_task cl_task;
float l0_out[N_CLASSES];

static bool has_fault(const char *part)
{
    return getenv("FAULT") && !strcmp(getenv("FAULT"), part);
}

static void ignore_stage(void *context, kws_stage stage, uint32_t frame, const float *row, uint32_t size)
{
    (void)context, (void)stage, (void)frame, (void)row, (void)size;
}

void preprocess(MFCC_IN_TYPE *signal, uint8_t *bytes, int source)
{
    static int16_t audio[AUDIO_BUFFER_SIZE];
    assert(source == ONLINE);
    for (int i = 0; i < AUDIO_BUFFER_SIZE; i++)
        audio[i] = (int16_t)(signal[i] * 32768);
    free(signal);
    const float *features = kws_mfcc(audio, 0, ignore_stage, NULL);
    for (int i = 0; i < N_MFCC_WINS * N_MFCC_MELS; i++)
        bytes[i] = (uint8_t)fminf(fmaxf(rintf(features[i]) + 128, 0), 255);
}

#ifdef NO_DIRECTION
void network_run(void *input, size_t size, void *output, void **weights, int execution)
{
#else
void network_run(void *input, size_t size, void *output, void **weights, int execution, int direction)
{
    assert(direction == 1);
#endif
    assert(size == L2_MEMORY_SIZE && weights && execution == 0);
    for (int i = 0; i < N_MFCC_WINS * N_MFCC_MELS; i++)
        arena[i] = ((uint8_t *)input)[i] - 128;
    kws_network_run(kws_layers, N_LAYERS, arena);
    for (int i = 0; i < KWS_EMBEDDING_SIZE; i++) {
        int channel = has_fault("backbone") ? i ^ 1 : i;
        ((uint8_t *)output)[i] = (uint8_t)fminf(rintf(arena[KWS_EMBEDDING_OFFSET + channel] / TRUE_EPS), 255);
    }
}

void net_step(void *arguments)
{
    const uintptr_t *words = arguments;
    const uint8_t *embedding = (const uint8_t *)words[0];
    const kws_layer *layer = l2_buffer_wgt_upd;
    assert(words[1] == (uintptr_t)layer && words[2] == INFERENCE);
    float eps_in = getenv("EPS_IN") ? (float)atof(getenv("EPS_IN")) : TRUE_EPS;
    for (int out = 0; out < N_CLASSES; out++) {
        l0_out[out] = layer->bias[out];
        for (int in = 0; in < KWS_EMBEDDING_SIZE; in++) {
            int place = has_fault("classifier") ? out * KWS_EMBEDDING_SIZE + in : in * N_CLASSES + out;
            l0_out[out] += embedding[in] * eps_in * layer->weights[place];
        }
    }
    *(int *)words[5] = 0;
}

int main(void)
{
    for (size_t i = 0; i < N_LAYERS; i++)
        if (kws_layers[i].kind == KWS_LINEAR)
            l2_buffer_wgt_upd = (void *)&kws_layers[i];
    return kws_odda_serve();
}
