// The calls into the driver, which is found when the program runs.

#include "launch.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

static void *driver;
static int device;

static int failed(struct launch *launch, const char *call, int status) {
    snprintf(launch->call, sizeof launch->call, "%s", call);
    launch->status = status;
    return 1;
}

// Returns from the function around it if the call fails. `types` are those in cuda.h.
#define CALL(name, types, ...)                                    \
    do {                                                          \
        int(*function) types = (int(*) types)dlsym(driver, name); \
        int status = function ? function(__VA_ARGS__) : -1;       \
        if (status) return failed(launch, name, status);          \
    } while (0)

static int open_driver(struct launch *launch) {
    if (!(driver = dlopen("libcuda.so.1", RTLD_NOW))) return failed(launch, dlerror(), -1);
    CALL("cuInit", (unsigned), 0);
    CALL("cuDeviceGet", (int *, int), &device, 0);
    return 0;
}

int ask_driver(struct machine *machine, struct launch *launch) {
    int major, minor;
    if (open_driver(launch)) return 1;
    CALL("cuDriverGetVersion", (int *), &machine->driver);
    CALL("cuDeviceGetName", (char *, int, int), machine->gpu_name, sizeof machine->gpu_name, device);
    CALL("cuDeviceGetAttribute", (int *, int, int), &major, CAPABILITY_MAJOR, device);
    CALL("cuDeviceGetAttribute", (int *, int, int), &minor, CAPABILITY_MINOR, device);
    machine->sm = 10 * major + minor;
    return 0;
}

static void *read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    long size = file && !fseek(file, 0, SEEK_END) ? ftell(file) : -1;
    char *bytes = size < 0 ? NULL : calloc(size + 1, 1);
    return bytes && !fseek(file, 0, SEEK_SET) && fread(bytes, 1, size, file) == (size_t)size ? bytes : NULL;
}

static int through_driver(const char *path, const char *name, const uint32_t *input, struct launch *launch) {
    void *context, *module, *kernel, *image = read_file(path);
    uint64_t in, out;
    void *parameters[] = {&out, &in};
    size_t size = sizeof launch->out;
    if (!image) return failed(launch, path, -1);
    if (open_driver(launch)) return 1;
    CALL("cuDevicePrimaryCtxRetain", (void **, int), &context, device);
    CALL("cuCtxSetCurrent", (void *), context);
    CALL("cuMemAlloc_v2", (uint64_t *, size_t), &in, size);
    CALL("cuMemAlloc_v2", (uint64_t *, size_t), &out, size);
    CALL("cuMemcpyHtoD_v2", (uint64_t, const void *, size_t), in, input, size);
    CALL("cuMemcpyHtoD_v2", (uint64_t, const void *, size_t), out, launch->out, size);
    launch->stage = LOADING;
    CALL("cuModuleLoadData", (void **, const void *), &module, image);
    CALL("cuModuleGetFunction", (void **, void *, const char *), &kernel, module, name);
    CALL("cuLaunchKernel",
         (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **),
         kernel, BLOCKS, 1, 1, THREADS, 1, 1, 0, NULL, parameters, NULL);
    launch->stage = RUNNING;
    CALL("cuCtxSynchronize", (void));
    CALL("cuMemcpyDtoH_v2", (void *, uint64_t, size_t), launch->out, out, size);
    return 0;
}

// The library launches its kernel by itself, through the CUDA runtime.
static int through_library(const char *path, const char *name, const uint32_t *input, struct launch *launch) {
    launch->stage = LOADING;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    int (*run)(uint32_t *, const uint32_t *, int, int) = library ? dlsym(library, name) : NULL;
    if (!run) return failed(launch, dlerror(), -1);
    int status = run(launch->out, input, BLOCKS, THREADS);
    return status ? failed(launch, name, status) : 0;
}

void run_kernel(const char *path, const char *kernel, struct launch *launch) {
    static uint32_t input[WORDS];
    uint32_t random = 1;
    for (int index = 0; index < WORDS; index++) {
        random = random * 747796405u + 2891336453u;
        input[index] = random ^ random >> 15;
        launch->out[index] = unwritten(index);
    }
    size_t length = strlen(path);
    int is_library = length > 3 && !strcmp(path + length - 3, ".so");
    if (!(is_library ? through_library : through_driver)(path, kernel, input, launch)) launch->stage = FINISHED;
}
