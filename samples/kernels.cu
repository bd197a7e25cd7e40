// Small kernels to try cudump on. `cargo xtask sample` builds them into kernels.fatbin.

#include <cuda_fp16.h>
#include <mma.h>

// y = a * x + y
extern "C" __global__ void saxpy(int count, float a, const float *x, float *y) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count) {
        y[index] = a * x[index] + y[index];
    }
}

// Adds up 128 values for each block: shuffles within a warp, then shared memory and an atomic.
extern "C" __global__ void block_sum(const float *values, float *total) {
    __shared__ float warp_sums[4];
    float sum = values[blockIdx.x * 128 + threadIdx.x];
    for (int distance = 16; distance > 0; distance /= 2) {
        sum += __shfl_down_sync(0xffffffff, sum, distance);
    }
    if (threadIdx.x % 32 == 0) {
        warp_sums[threadIdx.x / 32] = sum;
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        atomicAdd(total, warp_sums[0] + warp_sums[1] + warp_sums[2] + warp_sums[3]);
    }
}

// One 16x16 matrix product on the tensor cores. Its name is mangled, as most kernels' names are.
__global__ void tile_product(const __half *a, const __half *b, float *c) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, __half, row_major> a_tile;
    fragment<matrix_b, 16, 16, 16, __half, col_major> b_tile;
    fragment<accumulator, 16, 16, 16, float> c_tile;
    fill_fragment(c_tile, 0.0f);
    load_matrix_sync(a_tile, a, 16);
    load_matrix_sync(b_tile, b, 16);
    mma_sync(c_tile, a_tile, b_tile, c_tile);
    store_matrix_sync(c, c_tile, 16, mem_row_major);
}
