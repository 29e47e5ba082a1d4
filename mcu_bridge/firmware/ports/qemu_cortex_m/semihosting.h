/* The files and the console of the computer that runs QEMU, by Arm's semihosting calls. */

#ifndef SEMIHOSTING_H
#define SEMIHOSTING_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int32_t handle;
} host_file;

/* QEMU's `arg=`. */
bool host_argument(char *text, uint32_t capacity);

bool host_open(host_file *file, const char *path);
host_file host_stdout(void);
host_file host_stderr(void);

uint32_t host_size(host_file file);
/* `file` is a host_file. */
bool host_read_at(void *file, uint32_t offset, void *bytes, uint32_t size);
void host_print(host_file file, const char *text);
/* Prints `value` / 10^`decimals`. */
void host_print_number(host_file file, uint64_t value, uint32_t decimals);

__attribute__((noreturn)) void host_exit(uint32_t status);

#endif
