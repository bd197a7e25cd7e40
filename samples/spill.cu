// A kernel that spills, for the walk-through in docs/tuning.md. `cargo xtask sample` builds it into spill.cubin, and
// with the bounds mended into spill-fixed.cubin.

constexpr int TAPS = 32;

// Each thread filters its own channel, and keeps the last inputs in registers.
__global__ void __launch_bounds__(1024, 2) filter(const float *in, const float *weights, float *out, int steps) {
    int channels = gridDim.x * blockDim.x;
    int channel = blockIdx.x * blockDim.x + threadIdx.x;
    float window[TAPS] = {};
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        float sum = 0;
#pragma unroll
        for (int tap = TAPS - 1; tap > 0; tap--) {
            window[tap] = window[tap - 1];
            sum += window[tap] * weights[tap];
        }
        window[0] = in[step * channels + channel];
        out[step * channels + channel] = sum + window[0] * weights[0];
    }
}

__global__ void fill(float *out) {
    out[blockIdx.x * blockDim.x + threadIdx.x] = 100.0f;
}
