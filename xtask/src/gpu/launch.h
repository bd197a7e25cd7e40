// Runs one kernel. All have the parameters (unsigned *out, const unsigned *in), and a thread for each word.

#include <stdint.h>

enum { BLOCKS = 64, THREADS = 128, WORDS = BLOCKS * THREADS };

enum stage { STARTING, LOADING, RUNNING, FINISHED };

// How far a launch got. It is shared with the parent process, which reads it also after a crash.
struct launch {
    enum stage stage;
    // The call that failed, if one did, and what it returned.
    char call[120];
    int status;
    uint32_t out[WORDS];
};

struct machine {
    char gpu_name[256];
    // 90 for sm_90, and 12040 for the driver of CUDA 12.4.
    int sm, driver;
};

// Returns 0, or says in `launch` what failed.
int ask_driver(struct machine *machine, struct launch *launch);

// `path` is a cubin or fatbin, or a library whose name ends in .so.
void run_kernel(const char *path, const char *kernel, struct launch *launch);

// What the output holds before the launch.
static inline uint32_t unwritten(int index) { return 0xdead0000u + index; }
