// Apart from faults.cu, because `extern __shared__` makes the compiler pad the shared memory of every kernel beside it.

extern "C" __global__ void dynamic_rows(float* in, float* out, int n) {
    extern __shared__ float rows[];
    for (int i = 0; i < n; i++) {
        rows[threadIdx.x] = in[i * blockDim.x + threadIdx.x];
        __syncthreads();
        out[i * blockDim.x + threadIdx.x] = rows[blockDim.x - 1 - threadIdx.x];
        __syncthreads();
    }
}

extern "C" __global__ void __launch_bounds__(256) transpose(float* in, float* out, int n) {
    __shared__ float tile[16][17];
    for (int i = 0; i < n; i++) {
        tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * n + blockIdx.x * 16 + threadIdx.x + i];
        __syncthreads();
        if (threadIdx.x < 8) out[i * 256 + threadIdx.y * 16 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
        __syncthreads();
    }
}

// For a block of 8 by 4.
extern "C" __global__ void __launch_bounds__(32) rows_of_eight(float* in, float* out) {
    __shared__ float rows[4][8];
    rows[threadIdx.y][threadIdx.x] = in[threadIdx.y * 8 + threadIdx.x];
    __syncwarp(0xffu << threadIdx.y * 8);
    out[threadIdx.y * 8 + threadIdx.x] = rows[threadIdx.y][7 - threadIdx.x];
}
