#include "kws_odda.h"

#include <stdio.h>
#include <string.h>

#include "kws_odda_model.h"

/* The application's headers. The first brings globals.h and MFCC_params.h. */
#include "preprocess.h"

#include "net.h"
#include "network.h"

#define INPUT_SIZE (N_MFCC_WINS * N_MFCC_MELS)
#define INPUT_OFFSET 128
/* Live windows end every 200 ms. */
#define HOP_FRAMES 10

#if INPUT_SIZE != KWS_ODDA_INPUT_SIZE || N_CLASSES != KWS_ODDA_N_LABELS
#error "The application's input or classes are not the model's; run kwscope firmware --target gap9 with its --model"
#endif

extern float l0_out[]; /* The classifier's output, in net.c. */

static int16_t audio[AUDIO_BUFFER_SIZE];
/* The backbone writes over l2_buffer, and the host may ask for a result again. */
static uint8_t input[INPUT_SIZE];
static float scores[N_CLASSES];
static kws_board board;

/* The features are the bytes that the network reads, so a wrap-around shows. */
static bool compute_features(kws_link *link, uint32_t advance, kws_values *features)
{
    (void)advance;
    MFCC_IN_TYPE *signal = pi_l2_malloc(AUDIO_BUFFER_SIZE * sizeof *signal);
    if (!signal)
        return false;
    for (uint32_t i = 0; i < AUDIO_BUFFER_SIZE; i++)
        signal[i] = (MFCC_IN_TYPE)(DATA_TYPE < 2 ? audio[i] : audio[i] / 32768.0f);
    preprocess(signal, l2_buffer, ONLINE); /* It frees `signal`. */
    memcpy(input, l2_buffer, INPUT_SIZE);

    *features = (kws_values){.data = input, .count = INPUT_SIZE, .format = KWS_UINT8, .scale = 1};
    kws_link_send_tensor(link, KWS_OUTPUT_INPUT, N_MFCC_WINS, N_MFCC_MELS, 0, features);
    features->zero_point = INPUT_OFFSET;
    return true;
}

/* Runs on the cluster, whose memory holds the scores only while it is open. */
static void classify(void *arguments)
{
    net_step(arguments);
    for (uint32_t i = 0; i < N_CLASSES; i++)
        scores[i] = l0_out[i];
}

/* Revisions differ in whether net_step ends with a softmax. */
static bool scores_sum_to_one(void)
{
    float sum = 0;
    for (uint32_t i = 0; i < N_CLASSES; i++) {
        if (scores[i] < 0)
            return false;
        sum += scores[i];
    }
    return sum > 0.9f && sum < 1.1f;
}

/* network_run has five arguments in some revisions, and a sixth, the direction, in others. Its type tells which. */
typedef void undirected_run(void *, size_t, void *, void **, int);
#define IF_UNDIRECTED(then, otherwise) _Generic(&network_run, undirected_run *: then, default: otherwise)

static inline void run_undirected(void *memory, size_t size, void *output, void **weights, int execution, int direction)
{
    (void)direction;
    IF_UNDIRECTED(network_run, (undirected_run *)NULL)(memory, size, output, weights, execution);
}

static bool infer(kws_link *link, kws_values *result)
{
    void *unused_weights;
    memcpy(l2_buffer, input, INPUT_SIZE);
    IF_UNDIRECTED(run_undirected, network_run)(l2_buffer, L2_MEMORY_SIZE, l2_buffer, &unused_weights, 0, 1);
    /* Bare bytes: from them and the scores, the host works out the eps_in in use and the right one. */
    kws_values embedding = {.data = l2_buffer, .count = KWS_ODDA_EMBEDDING_SIZE, .format = KWS_UINT8, .scale = 1};
    kws_link_send_tensor(link, KWS_OUTPUT_EMBEDDING, 1, KWS_ODDA_EMBEDDING_SIZE, 0, &embedding);

    float loss;
    int predicted;
    uintptr_t arguments[] = {
        (uintptr_t)l2_buffer, (uintptr_t)l2_buffer_wgt_upd, INFERENCE, 0, (uintptr_t)&loss, (uintptr_t)&predicted,
    };
    pi_cluster_conf_init(&cl_conf);
    pi_open_from_conf(&cluster_dev, &cl_conf);
    if (pi_cluster_open(&cluster_dev))
        return false;
    pi_cluster_send_task_to_cl(&cluster_dev, pi_cluster_task(&cl_task, classify, arguments));
    pi_cluster_close(&cluster_dev);

    board.scores_are_logits = !scores_sum_to_one();
    *result = (kws_values){.data = scores, .count = N_CLASSES, .format = KWS_FLOAT32, .scale = 1};
    return true;
}

int kws_odda_serve(void)
{
    static const char *const types[] = {"fix16", "fix32_scal", "float16", "float32"};
    static char front_end[200];
    sprintf(front_end,
            "{\"preset\":\"odda\",\"dtype\":\"%s\",\"frame_size\":%d,\"frame_step\":%d,\"n_fft\":%d,\"n_mels\":%d,"
            "\"n_dct\":%d,\"n_mfcc\":%d}",
            types[DATA_TYPE], FRAME_SIZE, FRAME_STEP, N_FFT, N_MELS, N_DCT, N_MFCC_MELS);
    board = (kws_board){
        .features = compute_features,
        .infer = infer,
        .audio = audio,
        .audio_samples = AUDIO_BUFFER_SIZE,
        .sample_rate = SAMPLERATE,
        .clip_samples = AUDIO_BUFFER_SIZE,
        .hop_samples = HOP_FRAMES * FRAME_STEP,
        .frame_step = FRAME_STEP,
        .frames = N_MFCC_WINS,
        .coefficients = N_MFCC_MELS,
        .stages = KWS_OUTPUT_INPUT | (KWS_ODDA_EMBEDDING_SIZE ? KWS_OUTPUT_EMBEDDING : 0),
        .input = input,
        .input_size = INPUT_SIZE,
        .input_format = KWS_UINT8,
        .name = "GAP9",
        .firmware = "ODDA with kwscope hooks 1",
        .labels = KWS_ODDA_LABELS,
        .front_end = front_end,
    };
    int error = kws_gap9_open(&board, KWS_ODDA_BAUD);
    while (!error)
        kws_gap9_poll();
    return error;
}
