#include "mps2.h"

#define CCR (*(volatile uint32_t *)0xE000ED14)
#define TRAP_UNALIGNED 0x8u
#define CPACR (*(volatile uint32_t *)0xE000ED88)
#define FPU_ON (0xFu << 20)

#define TIMER ((volatile uint32_t *)0x40000000)
#define TIMER_CONTROL 0
#define TIMER_VALUE 1
#define TIMER_RELOAD 2
#define TIMER_ON 1u
/* An instruction takes a nanosecond, and the timer counts down at 25 MHz. */
#define INSTRUCTIONS_A_TICK 40u

int main(void);
void reset(void);

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*handlers[3])(void); /* Reset, NMI and hard fault. */
} vectors = {stack_top, {reset, mps2_fault, mps2_fault}};

uint32_t mps2_instructions(void)
{
    return ~TIMER[TIMER_VALUE] * INSTRUCTIONS_A_TICK;
}

void reset(void)
{
#ifdef __ARM_FP
    CPACR |= FPU_ON;
    __asm__ volatile("dsb; isb" ::: "memory");
#endif
#ifdef __ARM_ARCH_6M__
    CCR |= TRAP_UNALIGNED; /* The emulated core is an M3, which would forgive what an M0+ does not. */
#endif
    const uint32_t *source = data_in_flash;
    for (uint32_t *word = data_start; word < bss_end; word++)
        *word = word < data_end ? *source++ : 0;
    TIMER[TIMER_RELOAD] = TIMER[TIMER_VALUE] = UINT32_MAX;
    TIMER[TIMER_CONTROL] = TIMER_ON;
    main();
}
