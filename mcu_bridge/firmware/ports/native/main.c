/* The firmware as a POSIX program. Its UART is a pseudo-terminal and its microphone is a file, played in real time. */

#define _XOPEN_SOURCE 700
#define _DEFAULT_SOURCE
#define _DARWIN_C_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "kws_example.h"
#include "microphone_file.h"

#define USAGE "usage: firmware [--mic FILE.wav|FILE.raw [--loop]] [--link PATH]"
#define NANOSECONDS 1000000000u
#define RECEIVE_BUFFER 4000u
#define BLOCK_SAMPLES 160u
#define READER_PATIENCE_MS 2000

static kws_board board;
static kws_link host_link;
static int uart;
static const char *port, *link_path;
static microphone_file source;
static bool microphone_on;
static uint64_t microphone_started, samples_delivered;

static void quit(const char *subject, const char *problem)
{
    fprintf(stderr, "error: %s: %s\n", subject, problem);
    exit(2);
}

static uint64_t nanoseconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * NANOSECONDS + (uint64_t)time.tv_nsec;
}

static uint32_t cycles(void *context)
{
    (void)context;
    return (uint32_t)nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
}

/* Waits for a slow reader, but like a UART it drops what nobody reads. */
static void write_uart(void *context, const uint8_t *bytes, size_t size)
{
    static bool abandoned;
    (void)context;
    while (size) {
        ssize_t written = write(uart, bytes, size);
        if (written > 0) {
            bytes += written;
            size -= (size_t)written;
            abandoned = false;
            continue;
        }
        struct pollfd room = {.fd = uart, .events = POLLOUT};
        if (abandoned || (errno != EAGAIN && errno != EINTR) || poll(&room, 1, READER_PATIENCE_MS) == 0) {
            abandoned = true;
            return;
        }
    }
}

static bool switch_microphone(void *context, bool on)
{
    (void)context;
    microphone_on = on;
    microphone_started = nanoseconds(CLOCK_MONOTONIC);
    samples_delivered = 0;
    microphone_file_rewind(&source);
    return true;
}

/* Delivers a block if one is due, and returns the milliseconds until the next; -1 if there is none. */
static int run_microphone(void)
{
    if (!microphone_on)
        return -1;
    uint64_t due_ms = ((samples_delivered + BLOCK_SAMPLES) * 1000 + board.sample_rate - 1) / board.sample_rate;
    uint64_t elapsed_ms = (nanoseconds(CLOCK_MONOTONIC) - microphone_started) / 1000000;
    if (elapsed_ms < due_ms)
        return (int)(due_ms - elapsed_ms);
    int16_t block[BLOCK_SAMPLES];
    microphone_file_read(&source, block, BLOCK_SAMPLES);
    samples_delivered += BLOCK_SAMPLES;
    kws_link_microphone(&host_link, block, BLOCK_SAMPLES);
    return 0;
}

/* Returns the path that the host opens. */
static const char *open_uart(void)
{
    struct termios settings;
    uart = posix_openpt(O_RDWR | O_NOCTTY);
    if (uart < 0 || grantpt(uart) || unlockpt(uart))
        quit("cannot make a pseudo-terminal", strerror(errno));
    const char *path = ptsname(uart);
    /* Held open, so that hosts may come and go without hanging the line up. */
    int far_end = open(path, O_RDWR | O_NOCTTY);
    if (far_end < 0 || tcgetattr(far_end, &settings))
        quit(path, strerror(errno));
    cfmakeraw(&settings);
    tcsetattr(far_end, TCSANOW, &settings);
    fcntl(uart, F_SETFL, O_NONBLOCK);
    return path;
}

/* The next terminal to open gets this port's number, and a link left behind would lead a host into it. */
static void unlink_port_and_stop(int number)
{
    char target[64] = {0};
    if (readlink(link_path, target, sizeof target - 1) > 0 && !strcmp(target, port)) /* A later run may have it. */
        unlink(link_path);
    signal(number, SIG_DFL);
    raise(number);
}

static void link_port(void)
{
    static const int stops[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGABRT};
    for (size_t i = 0; i < sizeof stops / sizeof *stops; i++)
        if (signal(stops[i], unlink_port_and_stop) == SIG_IGN) /* As under nohup. */
            signal(stops[i], SIG_IGN);
    struct stat existing;
    if (!lstat(link_path, &existing) && S_ISLNK(existing.st_mode))
        unlink(link_path);
    if (symlink(port, link_path))
        quit(link_path, strerror(errno));
}

int main(int argc, char **argv)
{
    const char *microphone_path = NULL;
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "--loop"))
            source.loops = true;
        else if (!strcmp(argv[i], "--mic") && i + 1 < argc)
            microphone_path = argv[++i];
        else if (!strcmp(argv[i], "--link") && i + 1 < argc)
            link_path = argv[++i];
        else
            quit(argv[i], USAGE);
    }

    board = kws_example_board();
    board.name = "native";
    board.write = write_uart;
    board.receive_buffer = RECEIVE_BUFFER;
    board.cycles = cycles;
    board.clock_hz = NANOSECONDS;
    if (microphone_path) {
        const char *problem = microphone_file_open(&source, microphone_path);
        if (problem)
            quit(microphone_path, problem);
        board.microphone = switch_microphone;
    }

    port = open_uart();
    if (link_path)
        link_port();
    static const char banner[] = "kwscope example firmware, native port\r\n";
    write_uart(NULL, (const uint8_t *)banner, sizeof banner - 1);
    kws_link_init(&host_link, &board);
    printf("serial port: %s\n", port);
    fflush(stdout);

    for (;;) {
        uint8_t bytes[1024];
        struct pollfd input = {.fd = uart, .events = POLLIN};
        ssize_t size = poll(&input, 1, run_microphone()) > 0 ? read(uart, bytes, sizeof bytes) : 0;
        if (size > 0)
            kws_link_receive(&host_link, bytes, (size_t)size);
    }
}
