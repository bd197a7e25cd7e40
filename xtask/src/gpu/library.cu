// A library that launches a kernel through the CUDA runtime, as most do.

#include "kernels.cu"

extern "C" __attribute__((visibility("default"))) int run_chain(unsigned *result, const unsigned *input, int blocks, int threads) {
    unsigned *out, *in;
    size_t size = sizeof *out * blocks * threads;
    if (int error = cudaMalloc(&out, size)) return error;
    if (int error = cudaMalloc(&in, size)) return error;
    if (int error = cudaMemcpy(out, result, size, cudaMemcpyHostToDevice)) return error;
    if (int error = cudaMemcpy(in, input, size, cudaMemcpyHostToDevice)) return error;
    chain<<<blocks, threads>>>(out, in);
    if (int error = cudaGetLastError()) return error;
    return cudaMemcpy(result, out, size, cudaMemcpyDeviceToHost);
}
