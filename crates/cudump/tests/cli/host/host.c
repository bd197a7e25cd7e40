// Holds fatbins as nvcc's objects do, and prints the one that each wrapper leads to.

#include <execinfo.h>
#include <stdio.h>

#define FATBIN(name, section) \
    __asm__(".pushsection " section ",\"a\"\n.balign 8\n" #name ": .incbin \"" #name "\"\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden")))

FATBIN(source, "__nv_relfatbin");
FATBIN(linked, ".nv_fatbin");
FATBIN(second, ".nv_fatbin");
FATBIN(third, ".nv_fatbin");

struct wrapper { int magic, version; const char *fatbin; const void *sources; };
static const char *sources[] = {source, 0};

struct wrapper wrappers[] __attribute__((section(".nvFatBinSegment"))) = {
    {0x466243b1, 1, source},
    {0x466243b1, 2, linked, sources},
    {0x466243b1, 1, second + OFFSET},
#ifndef UNWRAPPED
    {0x466243b1, 1, third},
#endif
};

static void print(const char *fatbin) { fwrite(fatbin, 1, 16 + *(const long long *)(fatbin + 8), stdout); }

int print_all(void) {
    for (unsigned index = 0; index < sizeof wrappers / sizeof *wrappers; index++) print(wrappers[index].fatbin);
#ifdef UNWRAPPED
    print(third);
#endif
    if (*(const char *const *)wrappers[1].sources != wrappers[0].fatbin) return 2;
    // The tables for unwinding lie behind the fatbins.
    void *frames[2];
    return backtrace(frames, 2) != 2;
}

#ifdef PROGRAM
int main(void) { return print_all(); }
#endif
