# With no link, under QEMU; prints the detections, then the costs:
#   make -s listen-m4 WAV=FILE   on a Cortex-M4F
#   make -s listen-m0 WAV=FILE   built for a Cortex-M0+
# Behind the link:
#   make native                  build/native/firmware: a program on a pseudo-terminal
#   make m4, m0, rv32            build/CORE/firmware.elf, for a bare core
#   make run-m4, run-m0, run-rv32   that, under QEMU, which prints the serial port to open
#   make link-size               the code and data of link/ on RV32

CFLAGS ?= -O3
RV32_PREFIX ?= riscv64-unknown-elf-
RV32_CFLAGS ?= -O2
QEMU ?= qemu-system-riscv32
ARM_PREFIX ?= arm-none-eabi-
ARM_CFLAGS ?= -O2
QEMU_ARM ?= qemu-system-arm

PARTS = link example spotter features int8 model ports/wav
COMMON_FLAGS = -std=c99 -Wall -Wextra -Wpedantic -Wshadow -Wno-overlength-strings $(PARTS:%=-I%) $(EXTRA_FLAGS)
RV32_CPU = -march=rv32imac -mabi=ilp32
RV32_MEMORY = -Wl,--defsym=__flash=0x80000000,--defsym=__flash_size=0x2000000 \
	-Wl,--defsym=__ram=0x82000000,--defsym=__ram_size=0x4000000,--defsym=__stack_size=0x4000

CORTEX = ports/qemu_cortex_m
CPU_m4 = -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16
CPU_m0 = -mcpu=cortex-m0plus
MACHINE_m4 = mps2-an386
MACHINE_m0 = mps2-an385
ARM_BUILD = $(ARM_PREFIX)gcc -mthumb $(CPU_$*) $(COMMON_FLAGS) $(ARM_CFLAGS) -ffunction-sections -fdata-sections \
	--specs=nano.specs -nostartfiles -T $(CORTEX)/mps2.ld -Wl,--gc-sections $(filter %.c,$^) -lm -o $@
# With -icount, the machine's timer counts instructions.
ARM_RUN = $(QEMU_ARM) -M $(MACHINE_$*) -icount shift=0 -display none -monitor none -kernel $<

LINK = $(wildcard link/*.c)
FACE = $(wildcard spotter/kws_spotter.c spotter/kws_scorer*.c)
EXAMPLE = $(wildcard example/kws_example*.c example/kws_learning.c)
MODEL = $(filter-out $(FACE) $(EXAMPLE),$(wildcard example/*.c spotter/*.c features/*.c int8/*.c))
SHARED = $(LINK) $(EXAMPLE) $(MODEL)
HEADERS = $(wildcard $(PARTS:%=%/*.h) ports/native/*.h $(CORTEX)/*.h) Makefile

# The shell reads the file's name from the environment, so any character may be in it.
override WAV := $(value WAV)
export WAV
ifneq ($(filter listen-%,$(MAKECMDGOALS)),)
ifeq ($(WAV),)
$(error name the audio, as in: make -s $(MAKECMDGOALS) WAV=speech.wav)
endif
endif

need = @command -v $(firstword $1) >/dev/null || { echo "error: $1 was not found; on Debian, install $2" >&2; exit 2; }
NEED_ARM_GCC = $(call need,$(ARM_PREFIX)gcc,gcc-arm-none-eabi and libnewlib-arm-none-eabi)
NEED_ARM_QEMU = $(call need,$(QEMU_ARM),qemu-system-arm)

.PHONY: native rv32 m4 m0 run-rv32 run-m4 run-m0 listen-m4 listen-m0 link-size clean
native: build/native/firmware
rv32 m4 m0: %: build/%/firmware.elf

build/native/firmware: $(SHARED) $(wildcard ports/native/*.c ports/wav/*.c) $(HEADERS)
	mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(CFLAGS) $(filter %.c,$^) -lm -o $@

build/rv32/firmware.elf: $(SHARED) ports/qemu_rv32/main.c $(HEADERS)
	mkdir -p $(@D)
	$(RV32_PREFIX)gcc --specs=picolibc.specs $(RV32_CPU) $(COMMON_FLAGS) $(RV32_CFLAGS) $(RV32_MEMORY) \
		$(filter %.c,$^) -lm -o $@

build/m4/firmware.elf build/m0/firmware.elf: build/%/firmware.elf: \
		$(SHARED) $(addprefix $(CORTEX)/,main.c mps2.c mps2.ld) $(HEADERS)
	$(NEED_ARM_GCC)
	mkdir -p $(@D)
	$(ARM_BUILD)

build/m4/listen.elf build/m0/listen.elf: build/%/listen.elf: \
		$(FACE) $(MODEL) $(addprefix $(CORTEX)/,listen.c semihosting.c mps2.c mps2.ld) ports/wav/wav_header.c $(HEADERS)
	$(NEED_ARM_GCC)
	mkdir -p $(@D)
	$(ARM_BUILD)

# Linked without any library, which shows that it needs none. Nothing unused is dropped.
build/rv32/link.elf: $(LINK) $(HEADERS)
	mkdir -p $(@D)
	$(RV32_PREFIX)gcc $(RV32_CPU) $(COMMON_FLAGS) -Os -ffreestanding -nostdlib -Wl,-e,kws_link_init $(LINK) -o $@

run-rv32: build/rv32/firmware.elf
	$(QEMU) -M virt -bios none -kernel $< -display none -monitor none -serial pty

run-m4 run-m0: run-%: build/%/firmware.elf
	$(NEED_ARM_QEMU)
	$(ARM_RUN) -serial pty

# In a value of QEMU's options, a comma is written twice.
listen-m4 listen-m0: listen-%: build/%/listen.elf
	$(NEED_ARM_QEMU)
	$(ARM_RUN) -serial none -semihosting-config enable=on,arg="$$(printf %s "$$WAV" | sed 's/,/,,/g')"

link-size: build/rv32/link.elf
	$(RV32_PREFIX)size $<

clean:
	rm -rf build
