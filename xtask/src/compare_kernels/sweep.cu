// Kernels that between them need from a few registers to far too many, with each kind of local and shared memory.

template <typename T, int CELLS> __device__ __forceinline__ T churn(const T *in, int rounds, T extra) {
    T cells[CELLS];
#pragma unroll
    for (int cell = 0; cell < CELLS; cell++) cells[cell] = in[cell * 32 + threadIdx.x];
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int cell = 0; cell < CELLS; cell++) cells[cell] = cells[cell] * cells[(cell + 3) % CELLS] + extra;
    }
    T sum = 0;
#pragma unroll
    for (int cell = 0; cell < CELLS; cell++) sum += cells[cell];
    return sum;
}

template <typename T, int CELLS, int SHARED, int BARRIER> __global__ void plain(T *data, int rounds) {
    __shared__ volatile char bytes[SHARED];
    bytes[rounds] = 1;
    asm volatile("bar.sync %0;" ::"n"(BARRIER));
    data[threadIdx.x] = churn<T, CELLS>(data, rounds, bytes[threadIdx.x]);
}

template <int CELLS> __global__ void with_array(float *data, int rounds) {
    float table[16];
    for (int cell = 0; cell < 16; cell++) table[cell] = data[cell];
    table[threadIdx.x & 15] += 1;
    data[threadIdx.x] = churn<float, CELLS>(data, rounds, table[rounds & 15]) + table[3];
}

__device__ __noinline__ float helper(const float *data, int rounds) {
    return churn<float, 36>(data, rounds, 1);
}

template <int CELLS> __global__ void with_call(float *data, int rounds) {
    data[threadIdx.x] = churn<float, CELLS>(data, rounds, 2) + helper(data, rounds);
}

// The slow path of the sine has an array of its own.
template <int CELLS> __global__ void with_sine(double *data, int rounds) {
    data[threadIdx.x] = sin(churn<double, CELLS>(data, rounds, 3));
}

void *kernels[] = {
    (void *)plain<int, 4, 16, 0>,       (void *)plain<float, 30, 5000, 3>, (void *)plain<float, 61, 24000, 15>,
    (void *)plain<double, 45, 49152, 1>, (void *)plain<float, 170, 700, 7>, (void *)with_array<6>,
    (void *)with_array<44>,             (void *)with_call<5>,              (void *)with_call<40>,
    (void *)with_sine<3>,               (void *)with_sine<22>,
};
