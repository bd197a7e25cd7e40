// Usage: loader STUBS LIBRARY ADDRESS SIZE. Loads both, and prints the size and a hash of the fatbin that each wrapper
// at that address leads to.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char **arguments;

static int print_wrappers(struct dl_phdr_info *library, size_t size, void *unused) {
    if (strcmp(library->dlpi_name, arguments[2])) return 0;
    const uint64_t *word = (const uint64_t *)(library->dlpi_addr + strtoull(arguments[3], 0, 16));
    for (const uint64_t *end = word + strtoull(arguments[4], 0, 16) / 8; word < end; word++) {
        if ((uint32_t)*word != 0x466243b1) continue;
        const uint64_t *fatbin = (const uint64_t *)word[1];
        if ((uint32_t)fatbin[0] != 0xba55ed50) fputs("a wrapper leads to no fatbin\n", stderr), _exit(1);
        uint64_t hash = 0;
        for (uint64_t index = 0; index < 2 + fatbin[1] / 8; index++) hash = hash * 31 + fatbin[index];
        printf("wrapper %lu %lu\n", 16 + fatbin[1], hash);
    }
    // Destructors would meet the stubs.
    fflush(stdout);
    _exit(0);
}

// A constructor may crash on what a stub returns. By then the library is mapped and relocated.
static void crashed(int signal) {
    puts("wrapper crash");
    dl_iterate_phdr(print_wrappers, 0);
    _exit(1);
}

int main(int count, char **given) {
    arguments = given;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = crashed, .sa_flags = SA_RESETHAND}, 0);
    if (count == 5 && dlopen(given[1], RTLD_NOW | RTLD_GLOBAL) && dlopen(given[2], RTLD_NOW)) {
        dl_iterate_phdr(print_wrappers, 0);
    }
    fprintf(stderr, "%s\n", dlerror());
    return 1;
}
