/* Stands in for the driver's library. MOCK_DRIVER lists the status of cuInit, the version, and each GPU's capability. */

#include <stdio.h>
#include <stdlib.h>

static int status, driver_version, capabilities[3], gpu_count, is_initialised;

#ifdef _WIN32
/* With nothing to answer, it does not load. */
int DllMain(void *module, unsigned long reason, void *reserved) {
    const char *answers = getenv("MOCK_DRIVER");
    return answers && *answers;
}
#endif

/* A handle is not its ordinal, so that a caller who mixes them up is caught. */
enum { FIRST_HANDLE = 40, NOT_INITIALIZED = 3, INVALID_VALUE = 1 };

int cuInit(unsigned flags) {
    int *gpus = capabilities;
    gpu_count = sscanf(getenv("MOCK_DRIVER"), "%d,%d,%d,%d,%d", &status, &driver_version, gpus, gpus + 1, gpus + 2) - 2;
    is_initialised = status == 0;
    return flags ? INVALID_VALUE : status;
}

int cuDriverGetVersion(int *version) {
    *version = driver_version;
    return 0;
}

int cuDeviceGetCount(int *count) {
    *count = gpu_count;
    return is_initialised ? 0 : NOT_INITIALIZED;
}

int cuDeviceGet(int *device, int ordinal) {
    *device = FIRST_HANDLE + ordinal;
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    if (device < FIRST_HANDLE || (attribute != 75 && attribute != 76)) return INVALID_VALUE;
    int capability = capabilities[device - FIRST_HANDLE];
    *value = attribute == 75 ? capability / 10 : capability % 10;
    return 0;
}
