//! The reasons for which a warp stalls, in words.

use cudump_profile::Stall;

/// What a warp with this reason waits for, and what helps.
pub fn explain_stall(stall: &Stall) -> Option<(&'static str, &'static str)> {
    Some(match stall.name() {
        "long_scoreboard" | "memory_dependency" => (
            "global or local memory",
            "Unless memory is already near its peak, load earlier or more at once, or keep more warps resident.",
        ),
        "short_scoreboard" => (
            "shared memory or a special function",
            "Remove bank conflicts, keep the values in registers, or put other work before their first use.",
        ),
        "barrier" | "synchronization" => {
            ("the other warps of their block", "Give the warps equal work, or use smaller blocks or fewer barriers.")
        }
        "wait" | "execution_dependency" => {
            ("the instruction before", "Give each thread independent chains of work, or keep more warps resident.")
        }
        "math_pipe_throttle" | "pipe_busy" => (
            "a busy arithmetic unit",
            "Use fewer or cheaper operations of this kind, or give some of the work to another unit.",
        ),
        "lg_throttle" | "memory_throttle" => {
            ("room in the queue to global and local memory", "Use fewer and wider accesses, and remove spills.")
        }
        "mio_throttle" => (
            "room in the queue to shared memory and special functions",
            "Use fewer and wider accesses to shared memory, and remove bank conflicts.",
        ),
        "tex_throttle" | "texture" => (
            "room in the texture unit's queue",
            "Use fewer texture fetches. On GeForce cards fp64 takes this queue too.",
        ),
        "imc_miss" | "constant_memory" => {
            ("the constant cache", "Each launch starts with such misses, so give a launch more work.")
        }
        "no_instructions" | "no_instruction" | "instruction_fetch" => {
            ("their next instruction", "Unroll or inline less, or give a short launch more work.")
        }
        "branch_resolving" => ("a branch's target", "Unroll short loops, and avoid divergent branches."),
        "drain" => ("their stores, after their exit", "Coalesce the last stores, or give each thread more work."),
        "membar" => ("a memory fence", "Use fewer fences, or ones of a narrower scope."),
        _ => return None,
    })
}
