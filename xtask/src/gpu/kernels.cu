// Kernels that hold addresses of code in different ways, and wait for different things. Each thread writes one word,
// and no result depends on timing.

#ifndef CONSTANT
#define CONSTANT 0x1234567
#endif
#define KERNEL extern "C" __global__ void
#define PARAMETERS unsigned *out, const unsigned *in

static __device__ unsigned thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Every step needs the one before.
KERNEL chain(PARAMETERS) {
    unsigned value = in[thread()] ^ CONSTANT;
#pragma unroll
    for (int step = 0; step < 8; step++) value = value * value + (value >> 7);
    out[thread()] = value;
}

#ifndef CHAIN_ALONE

KERNEL arithmetic(PARAMETERS) {
    unsigned value = in[thread()];
    float small = (value & 0xffff) + 1;
    double large = sqrt((double)value) / small;
    out[thread()] = __float_as_uint(sinf(small) / sqrtf(small)) + __double2loint(large) + __popc(value) + value % (value >> 20 | 1);
}

KERNEL diverging_loop(PARAMETERS) {
    unsigned value = in[thread()], sum = 0;
    for (unsigned step = value % 23; step > 0; step--) {
        if (value & 1 << step) sum += in[(thread() + step) % (gridDim.x * blockDim.x)];
        else sum = sum * 31 + step;
    }
    out[thread()] = sum;
}

static __device__ __noinline__ unsigned recursive(unsigned value, unsigned depth) {
    return depth ? recursive(value * 3, depth - 1) ^ recursive(value + 1, depth / 2) * 5 : value;
}
static __device__ __noinline__ unsigned rotate(unsigned value) { return value << 9 | value >> 23; }
static __device__ __noinline__ unsigned square(unsigned value) { return value * value + 1; }
__device__ unsigned (*functions[])(unsigned) = {rotate, square};

KERNEL calls(PARAMETERS) {
    unsigned value = in[thread()];
    out[thread()] = recursive(value, value % 4) + functions[value >> 31](value);
}

KERNEL jump_table(PARAMETERS) {
    unsigned value = in[thread()];
    asm("{\n"
        "targets: .branchtargets first, second, third, fourth;\n"
        "brx.idx %1, targets;\n"
        "first: mul.lo.u32 %0, %0, %0; bra done;\n"
        "second: brev.b32 %0, %0; bra done;\n"
        "third: div.u32 %0, %0, 77; bra done;\n"
        "fourth: popc.b32 %0, %0;\n"
        "done:\n}"
        : "+r"(value)
        : "r"(value >> 30));
    out[thread()] = value;
}

KERNEL cooperation(PARAMETERS) {
    __shared__ unsigned sums[16];
    unsigned value = in[thread()], local[24];
    if (threadIdx.x < 16) sums[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&sums[value % 16], value);
    for (int index = 0; index < 24; index++) local[index] = __shfl_xor_sync(~0u, value + index, index);
    __syncthreads();
    out[thread()] = sums[threadIdx.x % 16] + local[value % 24] + __ballot_sync(~0u, value & 4);
}

// What scratch.sass does.
KERNEL mirror(PARAMETERS) {
    __shared__ unsigned words[128];
    words[threadIdx.x] = in[thread()];
    __syncthreads();
    out[thread()] = words[threadIdx.x ^ 127] * 3 + thread();
}

#endif
