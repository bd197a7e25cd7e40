use serde_json::json;

use super::files::{cubin, database, gzip};
use super::{rows, summary};
use crate::run::Folder;

/// Two processes that each call their GPU 0 and number their calls from 1. 83886080 is process 5, and 100663296 process 6.
pub const NSIGHT_SYSTEMS: &str = "
    StringIds(id, value) (1, 'void k<(int)128>(T1 *)'), (2, '_Z1kILi128EEvPf'), (3, 'cudaLaunchKernel_v7000'), (4, 'forward'), (5, 'TOKEN=secret')
    META_DATA_EXPORT(name, value) ('EXPORT_SCHEMA_VERSION', '3.25.0')
    TARGET_INFO_GPU(id, name, smCount, computeMajor, computeMinor) (0, 'H100', 132, 9, 0), (1, 'L4', 58, 8, 9)
    TARGET_INFO_CUDA_DEVICE(gpuId, cudaId, pid) (0, 0, 5), (1, 0, 6)
    ~KERNEL(start, end, deviceId, streamId, correlationId, globalPid, demangledName, mangledName, gridX, gridY, gridZ, blockX, blockY, blockZ, registersPerThread, staticSharedMemory, dynamicSharedMemory) (2000, 2500, 0, 7, 1, 83886080, 1, 2, 400, 2, 1, 128, 1, 1, 32, 16, 1024), (3000, 3700, 0, 7, 1, 100663296, 1, 2, 400, 2, 1, 128, 1, 1, 32, 16, 1024)
    ~RUNTIME(start, end, nameId, globalTid, correlationId) (1100, 1200, 3, 83886085, 1), (1150, 1300, 3, 100663302, 1)
    NVTX_EVENTS(start, end, eventType, text, textId, globalTid) (1000, 1500, 59, NULL, 4, 83886085), (1000, NULL, 34, 'mark', NULL, 83886085), (1001, 1002, 59, 'aten::mm, op_id = 7', NULL, 83886085)
    ~MEMCPY(start, end, deviceId, globalPid, bytes, copyKind, srcKind, dstKind) (2500, 2600, 0, 83886080, 800, 2, 2, 1)
    ~GRAPH_TRACE(start, end, deviceId, globalPid) (2700, 3000, 0, 83886080)";

pub const NVPROF: &str = "
    StringTable(_id_, value) (1, '_Z1kPf'), (2, 'TITAN V'), (3, 'phase')
    Version(version) (13)
    ~DEVICE(id, name, numMultiprocessors, computeCapabilityMajor, computeCapabilityMinor) (0, 2, 80, 7, 0)
    ~KERNEL(start, end, name, correlationId) (5000, 5100, 1, 1), (0, 0, 1, 9)
    ~CONCURRENT_KERNEL(start, end, name, correlationId) (6000, 6300, 1, 2)
    ~RUNTIME(cbid, start, end, processId, threadId, correlationId) (211, 4000, 4030, 1, -2, 1), (211, 5500, 5520, 1, -2, 2)
    ~DRIVER(cbid, start, end, processId, threadId, correlationId) (1, 3000, 3020, 1, -2, 3), (9999, 3100, 3110, 1, -2, 4)
    ~MEMCPY(start, end, bytes, copyKind, srcKind, dstKind) (4500, 4900, 800, 1, 1, 3)
    ~UNIFIED_MEMORY_COUNTER(counterKind, value, start, end, srcId, dstId) (1, 4096, 6100, 6200, 0, 0), (3, 77, 6000, 0, 0, 0)
    ~MARKER(flags, timestamp, id, name, objectId) (2, 5400, 1, 3, x'01000000feffffff'), (4, 5600, 1, 0, x'01000000feffffff')";

#[test]
fn an_export_of_nsight_systems() {
    let input = database(NSIGHT_SYSTEMS, "");
    let answer = summary(&input, "");
    let kernels = rows(&answer["kernels"], "name mangled calls total_ns shapes/0/grid shapes/0/shared");
    assert_eq!(kernels, json!([["void k<(int)128>(T1 *)", "_Z1kILi128EEvPf", 2, 1200, [400, 2, 1], 1040]]));
    assert_eq!(rows(&answer["gpus"], "id name busy_ns idle_ns"), json!([[0, "H100", 900, 100], [1, "L4", 700, 0]]));
    assert_eq!(rows(&answer["api_calls"], "name total_ns"), json!([["cudaLaunchKernel", 250]]));
    assert_eq!(rows(&answer["ranges"], "name gpu_ns"), json!([["forward", 500], ["aten::mm", 0]]));
    assert_eq!(rows(&answer["copies"], "direction host_memory"), json!([["DtoH", "pinned"]]));
    assert!(answer["notes"][0].as_str().unwrap().starts_with("1 graph run took 300 ns"));
    assert_eq!(rows(&summary(&input, "--range forward")["kernels"], "total_ns"), json!([[500]]));
    assert_eq!(summary(&gzip(&input), "")["kernels"], answer["kernels"]);

    let recording =
        cudump::profile::recording(&cudump::Input::in_memory("run", input), &cudump::Progress::hidden()).unwrap();
    assert!(recording.texts().all(|text| !text.contains("secret")));
}

#[test]
fn a_database_of_nvprof() {
    let answer = summary(&database(NVPROF, ""), "");
    let kernels = rows(&answer["kernels"], "name mangled calls untimed_calls total_ns mean_ns");
    assert_eq!(kernels, json!([["k(float*)", "_Z1kPf", 3, 1, 400, 200]]));
    assert_eq!(
        rows(&answer["api_calls"], "name total_ns"),
        json!([["cudaLaunchKernel", 50], ["cuInit", 20], ["(driver call 9999)", 10]])
    );
    assert_eq!(rows(&answer["copies"], "host_memory bytes"), json!([["pageable", 800], ["managed", 4096]]));
    assert_eq!(rows(&answer["ranges"], "name total_ns gpu_ns"), json!([["phase", 200, 300]]));
    assert_eq!(
        (rows(&answer["gpus"], "name busy_ns idle_ns"), &answer["files"][0]["span_ns"]),
        (json!([["TITAN V", 800, 1000]]), &json!(3300))
    );
    assert_eq!(rows(&answer["findings"], "rule at_stake_ns"), json!([["pageable-copy", 400], ["migration", 100]]));
}

#[test]
fn the_samples_of_nvprof_lead_to_the_load() {
    let cubin: String = cubin().iter().map(|byte| format!("{byte:02x}")).collect();
    let tables = format!(
        "StringTable(_id_, value) (1, 'saxpy')
        ~KERNEL(start, end, name, correlationId) (100, 1100, 1, 5)
        ~MODULE(id, cubin) (3, x'{cubin}')
        ~FUNCTION(id, moduleId, name) (2, 3, 1)
        ~PC_SAMPLING(correlationId, functionId, pcOffset, samples, stallReason) (5, 2, 192, 300, 4), (5, 2, 192, 100, 1)"
    );
    let answer = summary(&database(&tables, ""), "");
    assert_eq!(answer["kernels"][0]["measured"]["stalls"], json!({"memory_dependency": 300, "selected": 100}));
    let message = "saxpy: 75% of samples wait for LDG ×2 (the worst at 00a0) (memory dependency)";
    assert_eq!(rows(&answer["findings"], "at_stake_ns message"), json!([[750, message]]));
    assert!(answer["gpus"][0]["idle_ns"].is_null());
}

#[test]
fn a_database_is_only_read() {
    let input = database(NVPROF, "COMMIT; PRAGMA journal_mode = WAL; BEGIN");
    let folder = Folder::with_input(&input);
    let odd_name = if cfg!(windows) { "a%41#b" } else { "a?mode=rw%41#b" };
    std::fs::rename(folder.path("input"), folder.path(odd_name)).unwrap();
    assert!(folder.run(&format!("profile {odd_name}")).success().contains("3 launches"));
    assert_eq!(folder.new_files(), [(odd_name.to_owned(), input)].into());
}
