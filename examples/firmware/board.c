/* Start-up code, and output through semihosting. */
#include "board.h"

#include <stdint.h>

enum { WRITE_TEXT = 0x04, EXIT = 0x18, EXIT_NORMALLY = 0x20026, EXIT_WITH_ERROR = 0x20023 };

extern char stack_top;
int main(void);

static void ask_host(uintptr_t request, uintptr_t argument)
{
    register uintptr_t r0 __asm__("r0") = request, r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void print(const char *text) { ask_host(WRITE_TEXT, (uintptr_t)text); }

void reset(void) { ask_host(EXIT, main() == 0 ? EXIT_NORMALLY : EXIT_WITH_ERROR); }

__attribute__((section(".vectors"), used)) static const struct {
    const void *stack;
    void (*start)(void);
} vectors = {&stack_top, reset};
