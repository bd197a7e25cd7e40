// Stands in for the driver's library in the runner's tests. A module is a word that says what its kernel does, and any
// other module loads and does nothing. It fails a caller that has no context, or mixes up its handles.

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEVICE = 40, INVALID_VALUE = 1, NO_DEVICE = 100, INVALID_CONTEXT = 201, NO_BINARY = 209, NOT_FOUND = 500, ILLEGAL_ADDRESS = 700 };

static int context, *current, pending;

static int is(const char *module, const char *word) { return !strcmp(module, word); }

static int in_context(int status) { return current == &context ? status : INVALID_CONTEXT; }

int cuInit(unsigned flags) { return flags ? INVALID_VALUE : getenv("MOCK_NO_DEVICE") ? NO_DEVICE : 0; }

int cuDriverGetVersion(int *version) { return *version = getenv("MOCK_DRIVER") ? atoi(getenv("MOCK_DRIVER")) : 13000, 0; }

int cuDeviceGet(int *device, int ordinal) { return *device = DEVICE + ordinal, 0; }

int cuDeviceGetName(char *name, int size, int device) { return strncpy(name, "Mock GPU", size), device != DEVICE; }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    int sm = getenv("MOCK_SM") ? atoi(getenv("MOCK_SM")) : 90;
    *value = attribute == 75 ? sm / 10 : sm % 10;
    return device != DEVICE || (attribute != 75 && attribute != 76);
}

int cuDevicePrimaryCtxRetain(int **result, int device) { return *result = &context, device != DEVICE; }

int cuCtxSetCurrent(int *chosen) { return current = chosen, 0; }

int cuMemAlloc_v2(uint64_t *address, size_t size) { return *address = (uintptr_t)malloc(size), in_context(0); }

int cuMemcpyHtoD_v2(uint64_t to, const void *from, size_t size) { return memcpy((void *)to, from, size), in_context(0); }

int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t size) { return memcpy(to, (void *)from, size), in_context(0); }

int cuModuleLoadData(const char **module, const char *image) {
    const char *no_jit = getenv("CUDA_DISABLE_PTX_JIT");
    if (is(image, "crash-loading")) abort();
    *module = image;
    return in_context(is(image, "foreign") || (is(image, "ptx") && no_jit && is(no_jit, "1")) ? NO_BINARY : 0);
}

int cuModuleGetFunction(const char **kernel, const char *module, const char *name) {
    return *kernel = module, is(name, "absent") ? NOT_FOUND : 0;
}

int cuLaunchKernel(const char *kernel, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads, unsigned block_y,
                   unsigned block_z, unsigned shared, void *stream, uint32_t **parameters[], void **extra) {
    uint32_t *out = *parameters[0], *in = *parameters[1];
    if (grid_y * grid_z * block_y * block_z != 1 || shared || stream || extra) return INVALID_VALUE;
    if (is(kernel, "copy") || is(kernel, "ptx") || is(kernel, "one-wrong")) memcpy(out, in, 4 * blocks * threads);
    if (is(kernel, "one-wrong")) out[blocks * threads - 1]++;
    pending = is(kernel, "fault") ? ILLEGAL_ADDRESS : is(kernel, "hang") ? -1 : 0;
    return in_context(0);
}

int cuCtxSynchronize(void) {
    while (pending < 0) pause();
    return pending;
}
