// One of each thing that the tuning commands explain or must see through.

__constant__ float gains[8];
__device__ int calls;

namespace {
__global__ void hidden(float *out) {
    out[threadIdx.x] = gains[2] * out[threadIdx.x];
    atomicAdd(&calls, 1);
}
}

__device__ __noinline__ float mix(const float *in, int count) {
    float cells[28];
    for (int cell = 0; cell < 28; cell++) cells[cell] = in[cell];
#pragma unroll 1
    for (int round = 0; round < count; round++)
        for (int cell = 0; cell < 28; cell++) cells[cell] = cells[cell] * cells[(cell + 5) % 28] + 1;
    float sum = 0;
    for (int cell = 0; cell < 28; cell++) sum += cells[cell];
    return sum;
}

__global__ void __launch_bounds__(1024, 2) crowded(const float *in, float *out, int count) {
    float table[8], kept[12];
    for (int cell = 0; cell < 8; cell++) table[cell] = in[cell + 40];
    for (int cell = 0; cell < 12; cell++) kept[cell] = in[cell * 32 + threadIdx.x];
    out[0] = table[count & 7];
    float sum = mix(out, count);
    for (int cell = 0; cell < 12; cell++) sum = sum * sum + kept[cell];
    out[1] = sum;
}

__device__ float squared(float value) {
    return value * value;
}

__global__ void nested(float *out, double *wide, int rows, int columns) {
    __shared__ volatile float row_sums[64];
#pragma unroll 1
    for (int row = 0; row < rows; row++) {
#pragma unroll 1
        for (int column = 0; column < columns; column++)
            row_sums[row] = row_sums[row] + squared(out[column]);
        __syncthreads();
    }
    out[blockDim.y] = 100.0f;
    *wide = 0.1;
}

__global__ void stub() {
    __trap();
}

void launch() {
    hidden<<<1, 1>>>(nullptr);
}
