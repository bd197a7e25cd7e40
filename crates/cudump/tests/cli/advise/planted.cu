// Kernels with one problem each, and twins without it. A block has 32 x 8 threads where they read threadIdx.y.
#define KERNEL extern "C" __global__ void
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define ROLLED _Pragma("unroll 1")

template <int PITCH> __device__ void transpose(const float *in, float *out) {
  __shared__ float tile[32][PITCH];
  for (int y = threadIdx.y; y < 32; y += 8) tile[y][threadIdx.x] = in[y * 1024 + threadIdx.x];
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += 8) out[y * 1024 + threadIdx.x] = tile[threadIdx.x][y];
}
KERNEL conflict(const float *in, float *out) { transpose<32>(in, out); }
KERNEL conflict_fixed(const float *in, float *out) { transpose<33>(in, out); }

template <int STRIDE> __device__ void wide(const float4 *in, float4 *out) {
  __shared__ float4 items[256 * STRIDE];
  items[threadIdx.x * STRIDE] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = items[threadIdx.x / 2 * STRIDE];
}
KERNEL wide_conflict(const float4 *in, float4 *out) { wide<4>(in, out); }
KERNEL wide_conflict_fixed(const float4 *in, float4 *out) { wide<1>(in, out); }

template <int SWIZZLE> __device__ void fragments(const uint4 *in, uint4 *out) {
  __shared__ uint4 tile[256];
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  unsigned lane = threadIdx.x % 32, place = __cvta_generic_to_shared(&tile[lane * 8 + (threadIdx.x / 32 ^ (lane & SWIZZLE))]);
  uint4 r;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w) : "r"(place) : "memory");
  out[threadIdx.x] = r;
}
KERNEL matrix_conflict(const uint4 *in, uint4 *out) { fragments<0>(in, out); }
KERNEL matrix_conflict_fixed(const uint4 *in, uint4 *out) { fragments<7>(in, out); }

KERNEL chosen_lane_fixed(const int *winner, float *out) {
  __shared__ float slots[32 * 32];
  if (threadIdx.x == *winner) slots[threadIdx.x % 32 * 32] = 1;
  __syncthreads();
  out[INDEX] = slots[threadIdx.x];
}

KERNEL strided(const float *in, float *out) { out[INDEX] = in[INDEX * 32]; }
KERNEL strided_by_parameter(const float *in, float *out, int stride) { out[INDEX] = in[INDEX * stride]; }
KERNEL gather_fixed(const float *in, const int *places, float *out) { out[INDEX] = in[places[INDEX]]; }

KERNEL neighbours(const float *in, float *out) { const float *p = in + 4 * INDEX; out[INDEX] = p[0] * p[1] + p[2] * p[3]; }
KERNEL neighbours_fixed(const float4 *in, float *out) { float4 v = in[INDEX]; out[INDEX] = v.x * v.y + v.z * v.w; }
KERNEL stencil_fixed(const float *in, float *out) { const float *p = in + INDEX; out[INDEX] = p[0] * p[1] + p[2] * p[3]; }

template <class Factor, class Sum> __device__ void scaled_sum(const float *in, Sum *out, int n, Factor factor) {
  Sum sum = 0;
  ROLLED for (int i = 0; i < n; i++) sum += in[i * 256 + threadIdx.x] * factor;
  out[INDEX] = sum;
}
KERNEL doubles(const float *in, float *out, int n) { scaled_sum(in, out, n, 0.1); }
KERNEL doubles_fixed(const float *in, float *out, int n) { scaled_sum(in, out, n, 0.1f); }
KERNEL accumulator_fixed(const float *in, double *out, int n) { scaled_sum(in, out, n, 0.1); }

template <class Number, class Step> __device__ void each(Number *data, int n, Step step) {
  ROLLED for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) data[i] = step(data[i]);
}
KERNEL division(int *data, int n, int by) { each(data, n, [=](int x) { return x / by; }); }
KERNEL wide_division(long long *data, int n, long long by) { each(data, n, [=](long long x) { return x % by; }); }
KERNEL division_fixed(int *data, int n) { each(data, n, [](int x) { return x / 10 + (unsigned)x / 12 + (unsigned)x / 7; }); }
KERNEL slow_division(float *data, int n, float by) { each(data, n, [=](float x) { return x / by; }); }
KERNEL slow_sine(float *data, int n) { each(data, n, [](float x) { return sinf(x); }); }
KERNEL slow_fixed(float *data, int n, float by) { each(data, n, [=](float x) { return __fdividef(__sinf(x), by); }); }

KERNEL histogram(const int *in, int *out, int n) {
  int counts[64] = {};
  ROLLED for (int i = 0; i < n; i++) counts[in[i * 256 + threadIdx.x] & 63]++;
  out[INDEX] = counts[n & 63];
}

template <class Limit> __device__ void repeat(float *data, Limit limit) {
  float x = data[INDEX];
  ROLLED for (int i = 0; i < limit; i++) x = x * x + 1;
  data[INDEX] = x;
}
KERNEL divergent(float *data, const int *turns) { repeat(data, turns[INDEX]); }
KERNEL divergent_by_lane(float *data) { repeat(data, threadIdx.x % 32); }
KERNEL divergent_fixed(float *data, const int *turns) { repeat(data, turns[blockIdx.x]); }

template <int WORDS> __device__ void staged(float *data) {
  __shared__ float stage[WORDS];
  stage[threadIdx.x] = data[INDEX];
  __syncthreads();
  data[INDEX] = stage[WORDS - 1 - threadIdx.x];
}
KERNEL few_bytes(float *data) { staged<9500>(data); }
KERNEL few_bytes_fixed(float *data) { staged<9472>(data); }

KERNEL row_per_warp_fixed(float *out, const int *starts, const float *values) {
  float sum = 0;
  ROLLED for (int i = starts[INDEX / 32] + threadIdx.x % 32; i < starts[INDEX / 32 + 1]; i += 32) sum += values[i];
  out[INDEX] = sum;
}
KERNEL row_per_block_fixed(float *data, const int *lengths) {
  ROLLED for (int i = threadIdx.x; i < lengths[blockIdx.x]; i += 256) data[i]++;
}
// The two loads are neighbours in the first turn alone.
KERNEL reduction_fixed(float *data) {
  __shared__ float sums[256];
  sums[threadIdx.x] = data[INDEX];
  ROLLED for (unsigned step = 1; __syncthreads(), step < blockDim.x; step *= 2)
    if ((threadIdx.x & (2 * step - 1)) == 0) sums[threadIdx.x] += sums[threadIdx.x + step];
  data[INDEX] = sums[0];
}
KERNEL power(float *data) { data[INDEX] = pow(data[INDEX], 2.5); }
KERNEL counted(float *data) { data[INDEX] = INDEX * 0.1; }
KERNEL slow_root(double *data, int n) { each(data, n, [](double x) { return sqrt(x); }); }
KERNEL byte_conflict(char *data) {
  __shared__ char tile[32][32];
  tile[threadIdx.x % 32][threadIdx.x / 32] = data[INDEX];
  __syncthreads();
  data[INDEX] = tile[threadIdx.x / 32][threadIdx.x % 32];
}
