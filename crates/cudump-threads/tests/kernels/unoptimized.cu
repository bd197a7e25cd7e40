// Assembled with -O0, which leaves the scoreboard of a commit unnamed, as -G does.

extern "C" __global__ void unoptimized_copy(float* in, float* out) {
    __shared__ float tile[128];
    unsigned to = __cvta_generic_to_shared(&tile[threadIdx.x]);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;\ncp.async.commit_group;\ncp.async.wait_group 0;" ::"r"(to), "l"(&in[threadIdx.x]) : "memory");
    __syncthreads();
    out[threadIdx.x] = tile[127 - threadIdx.x];
}
