// A producer and a consumer that trade registers, as in a kernel for Hopper.
__device__ void wait(unsigned barrier, int phase) {
  asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1; @!done bra again; }" ::"r"(barrier), "r"(phase));
}

extern "C" __global__ void __launch_bounds__(256, 2) specialised(const void *map, float4 *out, int n) {
  __shared__ __align__(1024) char tile[8192];
  __shared__ unsigned long long barriers[2];
  unsigned place = __cvta_generic_to_shared(tile), full = __cvta_generic_to_shared(barriers), empty = full + 8;
  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
#pragma unroll 1
    for (int i = 0; i < n; i++) {
      wait(empty, i & 1);
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 8192;" ::"r"(full));
      asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, 0}], [%3];" ::"r"(place), "l"(map), "r"(i), "r"(full));
    }
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    float4 sum = {};
    unsigned long long matrix = 0x4000004000000000 | place >> 4;
#pragma unroll 1
    for (int i = 0; i < n; i++) {
      wait(full, i & 1);
      asm volatile("wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;"
                   "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w) : "l"(matrix));
      asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(empty));
    }
    out[threadIdx.x] = sum;
  }
}
