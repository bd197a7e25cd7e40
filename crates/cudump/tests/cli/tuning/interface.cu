// What a build can change without changing an instruction.

__device__ int first = 1, second = 2, pair[2] = {3, 4};
__device__ int *chosen = &first;
__device__ int *element = &pair[0];
__device__ const char *greeting = "hello";
__device__ int *steady = &first;
__device__ int scratch[100];

extern "C" __global__ void unused_parameter(int *out, int unused) { *out = 1; }

__device__ __noinline__ float twice(float x) { return 2 * x; }
__device__ __noinline__ float next(float x) { return x + 1; }
__device__ float (*steps[2])(float) = {twice, next};

extern "C" __global__ void dispatch(float *x, int step) { *x = steps[step](*x); }
