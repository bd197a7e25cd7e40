// Each fault is a kernel NAME_broken, beside NAME_fixed. `cargo xtask sample` builds kernels.fatbin from it.

#define PAIR(name)                                                                                     \
    template <bool fixed> __device__ __forceinline__ void name(float* in, float* out, int n);          \
    extern "C" __global__ void name##_broken(float* in, float* out, int n) { name<false>(in, out, n); } \
    extern "C" __global__ void name##_fixed(float* in, float* out, int n) { name<true>(in, out, n); }   \
    template <bool fixed> __device__ __forceinline__ void name(float* in, float* out, int n)
#define KERNEL(name) extern "C" __global__ void name(float* in, float* out, int n)
#define T threadIdx.x

// --- Races

PAIR(reused_buffer) {
    __shared__ float tile[128];
    float sum = 0;
    for (int i = 0; i < n; i++) {
        tile[T] = in[i * 128 + T];
        __syncthreads();
        sum += tile[127 - T];
        if (fixed) __syncthreads();
    }
    out[T] = sum;
}

PAIR(warp_loops) {
    __shared__ float rows[4][128];
    int warp = T / 32, lane = T % 32;
    for (int i = lane; i < 128; i += 32) rows[warp][i] = in[warp * 128 + i];
    if (fixed) __syncwarp();
    for (int i = lane; i < 128; i += 32) out[warp * 128 + i] = rows[warp][127 - i];
}

__device__ __forceinline__ float block_sum(float value, float* scratch) {
    for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0u, value, distance);
    scratch[T / 32] = value;
    __syncthreads();
    return scratch[0] + scratch[1] + scratch[2] + scratch[3];
}

PAIR(shared_scratch) {
    __shared__ float scratch[4];
    float first = block_sum(in[T], scratch);
    if (fixed) __syncthreads();
    out[T] = first / block_sum(in[T + 128], scratch);
}

PAIR(zeroing) {
    __shared__ unsigned bins[16];
    if (T < 16) bins[T] = 0;
    if (fixed) __syncthreads();
    atomicAdd(&bins[T % 16], (unsigned)in[T]);
    __syncthreads();
    out[T] = bins[T % 16];
}

PAIR(zeroing_floats) {
    __shared__ float total;
    if (T == 0) total = 0;
    if (fixed) __syncthreads();
    atomicAdd(&total, in[T]);
    __syncthreads();
    out[T] = total;
}

PAIR(zeroing_histogram) {
    __shared__ unsigned bins[128];
    bins[T] = 0;
    if (fixed) __syncthreads();
    for (int i = T; i < n; i += 128) atomicAdd(&bins[(unsigned)in[i] % 128], 1);
    __syncthreads();
    out[T] = bins[T];
}

PAIR(double_buffer) {
    __shared__ float tiles[2][128];
    float sum = 0;
#pragma unroll 1
    for (int i = 0; i < n; i++) {
        int stage = fixed ? i & 1 : i >> 1 & 1;
        tiles[stage][T] = in[i * 128 + T];
        __syncthreads();
        sum += tiles[stage][127 - T];
    }
    out[T] = sum;
}

PAIR(guarded_by_grid) {
    __shared__ float tile[128];
    int i = blockIdx.x * 128 + T;
    if (i >= n) return;
    tile[T] = in[i];
    if (fixed) __syncthreads();
    out[i] = tile[T / 2];
}

PAIR(softmax_rows) {
    __shared__ float largest;
    for (int row = blockIdx.x; row < n; row += gridDim.x) {
        if (T == 0) largest = in[row];
        __syncthreads();
        float scale = largest;
        if (fixed) __syncthreads();
        for (int i = T; i < n; i += 128) out[row * n + i] = in[row * n + i] * scale;
    }
}

PAIR(open_warp_loops) {
    __shared__ float rows[4][256];
    for (int i = T % 32; i < n; i += 32) rows[T / 32][i] = in[T / 32 * n + i];
    if (fixed) __syncwarp();
    float sum = 0;
    for (int i = 0; i < n; i++) sum += rows[T / 32][i] * T;
    out[T] = sum;
}

PAIR(runs_ahead) {
    __shared__ int is_skipped;
    for (int i = 0; i < n; i++) {
        if (T == 0) is_skipped = in[i] > 0;
        __syncthreads();
        bool skips = is_skipped;
        if (fixed) __syncthreads();
        if (skips) continue;
        out[i * 128 + T] = 1;
        __syncthreads();
    }
}

PAIR(half_warps) {
    __shared__ float tile[128];
    tile[T] = in[T];
    __syncwarp(T & 16 ? 0xffff0000 : 0xffff);
    out[T] = tile[T ^ (fixed ? 15 : 31)];
}

PAIR(named_barriers) {
    __shared__ float tile[64];
    if (T < 64) {
        tile[T] = in[T];
        asm volatile("bar.arrive 1, 128;" ::: "memory");
        if (fixed) asm volatile("bar.sync 2, 128;" ::: "memory");
        tile[T] = in[T + 64];
        asm volatile("bar.arrive 3, 128;" ::: "memory");
    } else {
        asm volatile("bar.sync 1, 128;" ::: "memory");
        float first = tile[127 - T];
        if (fixed) asm volatile("bar.arrive 2, 128;" ::: "memory");
        asm volatile("bar.sync 3, 128;" ::: "memory");
        out[T] = first * tile[T - 64];
    }
}

PAIR(producer_loop) {
    __shared__ float tile[64];
    if (T < 64) {
        for (int i = 0; i < n; i++) {
            tile[T] = in[i * 64 + T];
            asm volatile("bar.sync 1, 128;" ::: "memory");
            if (fixed) asm volatile("bar.sync 2, 128;" ::: "memory");
        }
    } else {
        for (int i = 0; i < n; i++) {
            asm volatile("bar.sync 1, 128;" ::: "memory");
            out[i * 64 + T] = tile[127 - T];
            if (fixed) asm volatile("bar.arrive 2, 128;" ::: "memory");
        }
    }
}

__device__ __noinline__ void put(float* to, float value) { *to = value; }

PAIR(generic_pointer) {
    __shared__ float tile[128];
    put(&tile[T], in[T]);
    put(&out[T + 128], 0);
    if (fixed) __syncthreads();
    out[T] = tile[127 - T];
}

#ifdef HAS_ASYNC_COPIES
__device__ __forceinline__ void copy(float* to, float* from) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;\ncp.async.commit_group;" ::"r"((unsigned)__cvta_generic_to_shared(to)), "l"(from) : "memory");
}

PAIR(copy_pipeline) {
    __shared__ float tiles[3][128];
    float sum = 0;
    int stage = 0;
    copy(&tiles[0][T], &in[T]);
    copy(&tiles[1][T], &in[T + 128]);
#pragma unroll 1
    for (int i = 0; i < n; i++) {
        asm volatile("cp.async.wait_group %0;" ::"n"(fixed ? 1 : 2) : "memory");
        __syncthreads();
        copy(&tiles[stage == 0 ? 2 : stage - 1][T], &in[(i + 2) * 128 + T]);
        sum += tiles[stage][127 - T];
        stage = stage == 2 ? 0 : stage + 1;
    }
    out[T] = sum;
}

KERNEL(mbarrier) {
    __shared__ float tile[128];
    __shared__ unsigned long long barrier;
    unsigned address = __cvta_generic_to_shared(&barrier);
    if (T == 0) asm volatile("mbarrier.init.shared.b64 [%0], 128;" ::"r"(address) : "memory");
    __syncthreads();
    tile[T] = in[T];
    asm volatile("{ .reg .b64 state; .reg .pred done;\nmbarrier.arrive.shared.b64 state, [%0];\n"
                 "wait: mbarrier.test_wait.shared.b64 done, [%0], state;\n@!done bra wait; }" ::"r"(address) : "memory");
    out[T] = tile[127 - T];
}
#endif

// --- Bounds and alignment

PAIR(past_32) {
    __shared__ float partial[32];
    if (T < 32) partial[T] = in[T];
    __syncthreads();
    out[T] = !fixed || T < 32 ? partial[T ^ 1] : 0;
}

PAIR(past_32_unused) {
    __shared__ float partial[32];
    if (T < 32) partial[T] = in[T];
    __syncthreads();
    float sum = partial[fixed ? T % 32 : T];
    sum += __shfl_xor_sync(~0u, sum, 1);
    if (T == 0) out[0] = sum;
}

PAIR(local_array) {
    float window[48];
#pragma unroll 1
    for (int i = 0; i < 48; i++) window[i] = in[i];
    out[T] = window[fixed ? T % 48 : T];
}

__constant__ float weights[64];

PAIR(constant_table) { out[T] = weights[fixed ? T / 2 : T]; }

PAIR(grid_tail) {
    int i = blockIdx.x * blockDim.x + T;
    if (!fixed || i < n) out[i] = 2 * in[i];
}

PAIR(vector_load) {
    float4 values = *(float4*)&in[blockIdx.x * 512 + 4 * T + (fixed ? 4 : 2)];
    out[T] = values.x * values.y + values.z * values.w;
}

// --- Barriers and masks

PAIR(barrier_by_row) {
    __shared__ float row[32];
    if (threadIdx.y == 0) {
        row[T] = in[T];
        if (!fixed) __syncthreads();
    }
    if (fixed) __syncthreads();
    out[threadIdx.y * 32 + T] = row[31 - T];
}

PAIR(ragged_tail) {
    __shared__ float sums[128];
    sums[T] = 0;
    for (int i = T; i < (fixed ? 256 : 240); i += 128) {
        sums[T] += in[i];
        __syncthreads();
    }
    out[T] = sums[127 - T];
}

PAIR(continues) {
    __shared__ float tile[128];
    for (int i = 0; i < n; i++) {
        if (!fixed && T < 32) continue;
        tile[T] = in[i * 128 + T];
        __syncthreads();
        if (T >= 32) out[i * 128 + T] = tile[T ^ 1];
        __syncthreads();
    }
}

PAIR(shuffle_mask) {
    float value = in[T];
    if (T % 32 < 16) value += __shfl_xor_sync(fixed ? 0xffff : ~0u, value, 8);
    __syncthreads();
    out[T] = value;
}

PAIR(exited_lanes) {
    if (T % 32 >= 16) return;
    float value = in[T];
    out[T] = value + __shfl_xor_sync(~0u, value, fixed ? 8 : 16);
}

// --- What nothing has written

PAIR(half_filled) {
    __shared__ float tile[128];
    if (fixed || T < 64) tile[T] = in[T];
    __syncthreads();
    out[T] = 2 * tile[127 - T];
}

PAIR(not_zeroed) {
    __shared__ int counts[4];
    if (fixed && T < 4) counts[T] = 0;
    __syncthreads();
    atomicAdd(&counts[T % 4], (int)in[T]);
    __syncthreads();
    out[T] = __int_as_float(counts[T % 4]);
}

PAIR(unset_register) {
    float value;
    asm volatile("{ .reg .pred low; setp.lt.u32 low, %2, %3;\n@low ld.global.f32 %0, [%1]; }" : "=f"(value) : "l"(in), "r"(T), "n"(fixed ? 128 : 64));
    out[T] = value;
}

// --- Right, though it may not look so

KERNEL(same_value) {
    __shared__ volatile int flag, parts[4];
    flag = n;
    parts[T / 32] = (int)in[T / 32];
    __syncthreads();
    out[T] = flag + parts[T % 4];
}

template <int first> __device__ __forceinline__ void butterfly(float* in, float* out) {
    __shared__ int sums[4];
    int sum = in[T];
    for (int distance = first; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
    sums[T / 32] = sum;
    __syncthreads();
    out[T] = sums[T % 4];
}

KERNEL(integer_butterfly) { butterfly<16>(in, out); }

KERNEL(four_channels) {
    float4 texel = tex1Dfetch<float4>((cudaTextureObject_t)in, T);
    out[T] = texel.x * texel.y + texel.z * texel.w;
}

KERNEL(early_return) {
    __shared__ float tile[128];
    if (T >= 100) {
        out[T + 128] = 0;
        return;
    }
    tile[T] = in[T];
    __syncthreads();
    out[T] = tile[99 - T];
}

KERNEL(two_roles) {
    __shared__ float tile[128];
    if (T < 64) {
        tile[T] = in[T];
        asm volatile("bar.sync 0; // first" ::: "memory");
        out[T] = tile[T + 64];
    } else {
        tile[T] = 2;
        asm volatile("bar.sync 0; // second" ::: "memory");
        in[T] = tile[T - 64] * 3;
    }
}

KERNEL(unused_tail) {
    __shared__ volatile float tile[160];
    tile[T] = in[T];
    __syncthreads();
    float next = tile[T + 1];
    if (T < 127) out[T] = next;
}

// --- Neither an error nor proved

KERNEL(scatter) {
    __shared__ float tile[128];
    tile[(int)in[T]] = T;
    __syncthreads();
    out[T] = tile[T];
}

KERNEL(half_butterfly) { butterfly<8>(in, out); }

KERNEL(moved_load) {
    __shared__ float tile[128];
    tile[T] = in[T];
    __syncthreads();
    float first = T == 0 ? tile[0] : 0;
    tile[T] = in[T + 128];
    __syncthreads();
    out[T] = first + tile[5];
}

KERNEL(by_contract) {
    __shared__ float tile[32];
    if (T < n) tile[T] = in[T];
    __syncthreads();
    if (T < n) out[T] = tile[T ^ 1];
}

KERNEL(neighbours_by_contract) {
    __shared__ float halves[128];
    if (T < n) halves[T] = in[T];
    if (T < n) halves[T + 64] = out[T];
    __syncthreads();
    out[T] = halves[T];
}

KERNEL(flag_handoff) {
    __shared__ volatile int ready, value;
    if (T == 0) ready = 0;
    __syncthreads();
    if (T == 0) {
        value = n;
        __threadfence_block();
        ready = 1;
    }
    if (T >= 32) {
        while (!ready) {}
        out[T] = value;
    }
}

KERNEL(halo_returns) {
    __shared__ float tile[128];
    tile[T] = in[T];
    __syncthreads();
    if (T == 0 || T == 127) {
        out[T] = tile[T];
        return;
    }
    float sum = tile[T - 1] + tile[T + 1];
    __syncthreads();
    tile[T] = sum;
    __syncthreads();
    out[T] = tile[127 - T];
}

KERNEL(symmetric) {
    __shared__ float matrix[16][16];
    int row = T / 16, column = T % 16;
    matrix[row][column] = matrix[column][row] = fabsf(in[row] - in[column]);
    __syncthreads();
    out[T] = matrix[row][15 - column];
}

KERNEL(spare_slot) {
    __shared__ float tile[65];
    tile[min(T, 64)] = in[T];
    __syncthreads();
    out[T] = tile[T / 2];
}

KERNEL(cleared_by_bits) {
    __shared__ unsigned flags[4];
    atomicAnd(&flags[T / 32], ~(1 << T % 32));
    __syncthreads();
    out[T] = flags[T % 4];
}
