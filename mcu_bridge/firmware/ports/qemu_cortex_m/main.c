/* The firmware behind the link on a bare Cortex-M, for QEMU's MPS2 machines: a CMSDK UART and no microphone. */

#include "kws_example.h"
#include "mps2.h"

#define UART ((volatile uint32_t *)0x40004000)
#define UART_DATA 0
#define UART_STATE 1
#define UART_CONTROL 2
#define UART_INTERRUPTS 3
#define UART_DIVIDER 4
#define SEND_IS_FULL 0x1u
#define HAS_DATA 0x2u
#define SEND_RECEIVE_AND_INTERRUPT 0xBu
#define RECEIVE_INTERRUPT 0x2u
#define LEAST_DIVIDER 16u

#define NVIC_ENABLE (*(volatile uint32_t *)0xE000E100)
#define NVIC_CLEAR_PENDING (*(volatile uint32_t *)0xE000E280)
#define UART_SOURCE 0x1u

#define INSTRUCTIONS_A_SECOND 1000000000u
/* QEMU holds the host's bytes back until the last one is read. A real UART needs a ring, as in the GAP9 port. */
#define RECEIVE_BUFFER 2048

static void write_uart(void *context, const uint8_t *bytes, size_t size)
{
    (void)context;
    for (size_t i = 0; i < size; i++) {
        while (UART[UART_STATE] & SEND_IS_FULL) {
        }
        UART[UART_DATA] = bytes[i];
    }
}

static uint32_t instructions(void *context)
{
    (void)context;
    return mps2_instructions();
}

/* Interrupts are masked, so no handler runs; a pending one only ends the sleep. */
static void open_uart(void)
{
    __asm__ volatile("cpsid i");
    UART[UART_DIVIDER] = LEAST_DIVIDER;
    UART[UART_CONTROL] = SEND_RECEIVE_AND_INTERRUPT;
    NVIC_ENABLE = UART_SOURCE;
}

static uint8_t read_uart(void)
{
    while (!(UART[UART_STATE] & HAS_DATA)) {
        __asm__ volatile("wfi");
        UART[UART_INTERRUPTS] = RECEIVE_INTERRUPT;
        NVIC_CLEAR_PENDING = UART_SOURCE;
    }
    return (uint8_t)UART[UART_DATA];
}

void mps2_fault(void)
{
    static const char text[] = "hard fault\r\n";
    write_uart(NULL, (const uint8_t *)text, sizeof text - 1);
    for (;;)
        __asm__ volatile("wfi");
}

int main(void)
{
    static const char banner[] = "kwscope example firmware, Cortex-M under QEMU\r\n";
    static kws_board board;
    static kws_link link;

    board = kws_example_board();
    board.name = "qemu-cortex-m";
    board.cycles = instructions;
    board.clock_hz = INSTRUCTIONS_A_SECOND;
    board.write = write_uart;
    board.receive_buffer = RECEIVE_BUFFER;

    open_uart();
    write_uart(NULL, (const uint8_t *)banner, sizeof banner - 1);
    kws_link_init(&link, &board);
    for (;;) {
        uint8_t byte = read_uart();
        kws_link_receive(&link, &byte, 1);
    }
}
