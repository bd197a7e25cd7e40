// Answers each line of "sm threads registers shared dynamic barriers" with NVIDIA's "blocks warps limits".
// The GPU's figures are NVIDIA's too, so nothing here comes from cudump.

#include <cstdio>
#include <cuda/devices>
#include <cuda_occupancy.h>

int main() {
    int sm, threads;
    size_t dynamic;
    cudaOccFuncAttributes kernel;
    while (scanf("%d %d %d %zu %zu %d", &sm, &threads, &kernel.numRegs, &kernel.sharedSizeBytes, &dynamic,
                 &kernel.numBlockBarriers) == 6) {
        auto traits = cuda::arch_traits_for(cuda::compute_capability{sm});
        cudaOccDeviceProp gpu;
        gpu.computeMajor = sm / 10;
        gpu.computeMinor = sm % 10;
        gpu.maxThreadsPerBlock = traits.max_threads_per_block;
        gpu.maxThreadsPerMultiprocessor = traits.max_threads_per_multiprocessor;
        gpu.regsPerBlock = traits.max_registers_per_block;
        gpu.regsPerMultiprocessor = traits.max_registers_per_multiprocessor;
        gpu.warpSize = traits.warp_size;
        gpu.sharedMemPerBlock = traits.max_shared_memory_per_block;
        gpu.sharedMemPerMultiprocessor = traits.max_shared_memory_per_multiprocessor;
        gpu.sharedMemPerBlockOptin = traits.max_shared_memory_per_block_optin;
        gpu.reservedSharedMemPerBlock = traits.reserved_shared_memory_per_block;
        gpu.numSms = 1;
        kernel.maxThreadsPerBlock = gpu.maxThreadsPerBlock;
        kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
        kernel.maxDynamicSharedSizeBytes = dynamic;

        cudaOccDeviceState state;
        cudaOccResult result;
        if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &gpu, &kernel, &state, threads, dynamic) != 0) {
            return 1;
        }
        printf("%d %d %u\n", result.activeBlocksPerMultiprocessor, traits.max_threads_per_multiprocessor / 32,
               result.limitingFactors);
    }
}
