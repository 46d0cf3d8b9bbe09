/* A whole firmware for one channel, around a denoiser that was exported as denoiser.c.
   Through semihosting it reads the file `noisy`, and writes `clean` and `counts`. */
#include "denoiser.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define FPU_ACCESS REGISTER(0xE000ED88)
#define SYSTICK_CONTROL REGISTER(0xE000E010)
#define SYSTICK_RELOAD REGISTER(0xE000E014)
#define SYSTICK_VALUE REGISTER(0xE000E018)

enum { OPEN = 0x01, WRITE = 0x05, READ = 0x06, EXIT = 0x18 }; /* semihosting's operations */
enum { READ_BINARY = 1, WRITE_BINARY = 5, SUCCESS = 0x20026, FAILURE = 0x20023 };
enum { LARGEST_TICK = 0xFFFFFF, UNTOUCHED = 0x5AC3A53C };

extern uint32_t data_start[], data_end[], data_in_flash[], bss_end[], stack_top[];
static denoiser_state state;
static float noisy[DENOISER_CHUNK], clean[DENOISER_CHUNK];

static uint32_t semihosting(uint32_t operation, uintptr_t argument) {
  register uint32_t r0 __asm__("r0") = operation;
  register uintptr_t r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

static uint32_t request(uint32_t operation, uintptr_t first, uintptr_t second, uintptr_t third) {
  const uintptr_t block[] = {first, second, third};
  return semihosting(operation, (uintptr_t)block);
}

#define OPEN_FILE(name, mode) request(OPEN, (uintptr_t)name, mode, sizeof name - 1)

__attribute__((noinline)) static void run(void) {
  const uint32_t in = OPEN_FILE("noisy", READ_BINARY), out = OPEN_FILE("clean", WRITE_BINARY);
  struct { uint32_t slowest_ticks, stack_bytes; } counts = {0, 0};
  SYSTICK_RELOAD = LARGEST_TICK;
  SYSTICK_CONTROL = 5; /* count down on the processor's clock */
  denoiser_init(&state);
  while (request(READ, in, (uintptr_t)noisy, sizeof noisy) == 0) {
    const uint32_t start = SYSTICK_VALUE;
    denoiser_step(&state, noisy, clean);
    const uint32_t ticks = (start - SYSTICK_VALUE) & LARGEST_TICK;
    if (ticks > counts.slowest_ticks) counts.slowest_ticks = ticks;
    request(WRITE, out, (uintptr_t)clean, sizeof clean);
  }
  const uint32_t *deepest = bss_end;
  while (*deepest == UNTOUCHED) deepest++;
  counts.stack_bytes = (uintptr_t)stack_top - (uintptr_t)deepest;
  request(WRITE, OPEN_FILE("counts", WRITE_BINARY), (uintptr_t)&counts, sizeof counts);
}

void reset(void) {
  volatile uint32_t *word = data_start, *stack;
  __asm__ volatile("mov %0, sp" : "=r"(stack));
  for (const uint32_t *from = data_in_flash; word < data_end;) *word++ = *from++;
  while (word < bss_end) *word++ = 0;
  while (word < stack) *word++ = UNTOUCHED;
  FPU_ACCESS |= 0xF << 20;
  __asm__ volatile("dsb\n isb" ::: "memory");
  run();
  semihosting(EXIT, SUCCESS);
}

static void fault(void) { semihosting(EXIT, FAILURE); }

__attribute__((section(".vectors"), used)) static const struct {
  uint32_t *stack;
  void (*reset)(void), (*non_maskable_interrupt)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, fault, fault};
