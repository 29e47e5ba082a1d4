/* QEMU's MPS2 machines: mps2-an386 is a Cortex-M4F, and mps2-an385 runs code built for the Cortex-M0+. */

#ifndef MPS2_H
#define MPS2_H

#include <stdint.h>

/* Places that mps2.ld defines. */
extern uint32_t data_start[], data_end[], bss_end[], stack_top[], data_in_flash[], flash_end[];

/* Under `-icount shift=0`, the instructions run so far, in steps of 40. It wraps. */
uint32_t mps2_instructions(void);

/* Each program says what happens after a hard fault. */
void mps2_fault(void);

#endif
