//! Tells how many spills each kernel has in its loops.

use cudump::{Binary, Query};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("give a binary, wheel or folder")?;
    for kernel in Binary::open(path)?.kernels(&Query::default())? {
        let lines = kernel.lines()?;
        let in_loops = lines.iter().filter(|line| line.is_spill && line.loop_depth > 0).count();
        println!("{kernel:?}: {} registers, {in_loops} spills in loops", kernel.resources().registers);
    }
    Ok(())
}
