// A matrix product in four steps, for n a multiple of 32. docs/advising.md follows them with `cudump advise`.

// A block has 32 x 8 threads, and each computes one element.
extern "C" __global__ void naive(const float *a, const float *b, float *c, int n) {
  int row = blockIdx.x * 32 + threadIdx.x, column = blockIdx.y * 8 + threadIdx.y;
  float sum = 0;
  for (int k = 0; k < n; k++)
    sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

// A block has 256 threads and computes 32 x 32 elements. A thread copies four neighbours into each tile, and computes a
// column of four. The tile of `a` is transposed.
template <int PITCH, bool IS_VECTORISED>
__device__ void product(const float *a, const float *b, float *c, int n) {
  __shared__ float a_tile[32][PITCH];
  __shared__ __align__(16) float b_tile[32][32];
  int row = threadIdx.x / 8, first = threadIdx.x % 8 * 4;
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  a += (blockIdx.y * 32 + row) * n + first;
  b += row * n + blockIdx.x * 32 + first;
  float sums[4] = {};
  for (int start = 0; start < n; start += 32, a += 32, b += 32 * n) {
    float4 x = IS_VECTORISED ? *(const float4 *)a : make_float4(a[0], a[1], a[2], a[3]);
    float4 y = IS_VECTORISED ? *(const float4 *)b : make_float4(b[0], b[1], b[2], b[3]);
    a_tile[first][row] = x.x, a_tile[first + 1][row] = x.y, a_tile[first + 2][row] = x.z, a_tile[first + 3][row] = x.w;
    *(float4 *)&b_tile[row][first] = y;
    __syncthreads();
    for (int k = 0; k < 32; k++)
      for (int i = 0; i < 4; i++)
        sums[i] += a_tile[k][warp + 8 * i] * b_tile[k][lane];
    __syncthreads();
  }
  for (int i = 0; i < 4; i++)
    c[(blockIdx.y * 32 + warp + 8 * i) * n + blockIdx.x * 32 + lane] = sums[i];
}

extern "C" __global__ void __launch_bounds__(256) tiled(const float *a, const float *b, float *c, int n) {
  product<32, false>(a, b, c, n);
}

extern "C" __global__ void __launch_bounds__(256) padded(const float *a, const float *b, float *c, int n) {
  product<33, false>(a, b, c, n);
}

extern "C" __global__ void __launch_bounds__(256) vectorised(const float *a, const float *b, float *c, int n) {
  product<33, true>(a, b, c, n);
}
