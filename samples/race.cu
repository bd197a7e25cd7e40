// A kernel with a race, for docs/checking.md. `cargo xtask sample` builds it into race.cubin.

// Sums tiles of 128 values, each in reverse. The loop lacks a second barrier, after the read.
extern "C" __global__ void reverse_sum(const float *in, float *out, int tiles) {
    __shared__ float tile[128];
    float sum = 0;
#pragma unroll 1
    for (int index = 0; index < tiles; index++) {
        tile[threadIdx.x] = in[index * 128 + threadIdx.x];
        __syncthreads();
        sum += tile[127 - threadIdx.x];
    }
    out[threadIdx.x] = sum;
}
