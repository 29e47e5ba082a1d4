#include "semihosting.h"

#include <string.h>

enum { OPEN = 0x01, WRITE = 0x05, READ = 0x06, SEEK = 0x0A, LENGTH = 0x0C, COMMAND_LINE = 0x15, EXIT_WITH_STATUS = 0x20 };
enum { READ_BINARY = 1, WRITE_TEXT = 4, APPEND_TEXT = 8 };
#define CONSOLE ":tt"
#define APPLICATION_EXIT 0x20026u

static int32_t call(uint32_t operation, uintptr_t first, uintptr_t second, uintptr_t third)
{
    uintptr_t arguments[] = {first, second, third};
    register uint32_t r0 __asm__("r0") = operation;
    register uintptr_t *r1 __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return (int32_t)r0;
}

static host_file open_as(const char *path, uint32_t mode)
{
    return (host_file){call(OPEN, (uintptr_t)path, mode, strlen(path))};
}

bool host_argument(char *text, uint32_t capacity)
{
    return !call(COMMAND_LINE, (uintptr_t)text, capacity, 0);
}

bool host_open(host_file *file, const char *path)
{
    *file = open_as(path, READ_BINARY);
    return file->handle != -1;
}

host_file host_stdout(void)
{
    return open_as(CONSOLE, WRITE_TEXT);
}

host_file host_stderr(void)
{
    return open_as(CONSOLE, APPEND_TEXT);
}

uint32_t host_size(host_file file)
{
    return (uint32_t)call(LENGTH, (uintptr_t)file.handle, 0, 0);
}

bool host_read_at(void *file, uint32_t offset, void *bytes, uint32_t size)
{
    uintptr_t handle = (uintptr_t)((const host_file *)file)->handle;
    return !call(SEEK, handle, offset, 0) && !call(READ, handle, (uintptr_t)bytes, size);
}

void host_print(host_file file, const char *text)
{
    call(WRITE, (uintptr_t)file.handle, (uintptr_t)text, strlen(text));
}

void host_print_number(host_file file, uint64_t value, uint32_t decimals)
{
    char text[24] = {0}, *first = text + sizeof text - 1;
    for (uint32_t place = 0; value || place <= decimals; place++, value /= 10) {
        if (place && place == decimals)
            *--first = '.';
        *--first = (char)('0' + value % 10);
    }
    host_print(file, first);
}

void host_exit(uint32_t status)
{
    for (;;)
        call(EXIT_WITH_STATUS, APPLICATION_EXIT, status, 0);
}
