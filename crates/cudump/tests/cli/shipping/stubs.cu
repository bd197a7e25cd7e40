// Kernels whose bodies need sm_80, and some that look alike but are real. `cargo xtask sample` builds stubs.fatbin.

// Declared here so that the messages hold no path.
extern "C" __device__ int printf(const char *, ...);
extern "C" __device__ void __assertfail(const char *, const char *, unsigned, const char *, unsigned long);

#if __CUDA_ARCH__ >= 800
#define BEFORE_AMPERE(code) *out = 1
#else
#define BEFORE_AMPERE(code) code
#endif

__device__ __noinline__ void give_up(int line) {
    printf("no code at line %d\n", line);
    __trap();
}

__device__ __noinline__ void store(int *out) { *out = 2; }

extern "C" {
__global__ void stub_returns(int *out) { BEFORE_AMPERE(); }
__global__ void stub_traps(int *out) { BEFORE_AMPERE(__trap()); }
__global__ void stub_prints(int *out) { BEFORE_AMPERE(if (threadIdx.x == 0) printf("needs sm_%d\n", 80)); }
__global__ void stub_asserts(int *out) { BEFORE_AMPERE(__assertfail("0", "stubs.cu", 1, "f", 1)); }
__global__ void stub_gives_up(int *out) { BEFORE_AMPERE(give_up(__LINE__)); }

__global__ void real_nowhere(int *out) {}
__global__ void real_calls(int *out) { BEFORE_AMPERE(printf("storing\n"); store(out)); }
__global__ void real_checks(int *out) { BEFORE_AMPERE(if (*out) __trap()); }
__global__ void real_waits(int *out) { BEFORE_AMPERE(while (clock64() < (long long)out) {}); }
}
