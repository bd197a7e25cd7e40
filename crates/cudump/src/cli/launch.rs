//! The options that say how kernels are launched, for the commands that follow their threads.

use cudump_core::bytes::Bytes;
use cudump_core::launch::{Dimensions, LaunchOptions, ParameterIndex, parse_buffer, parse_parameter};

#[derive(clap::Args)]
#[command(next_help_heading = "Launch")]
pub struct FullLaunchArguments {
    /// The threads of a block [default: the size that the kernel requires, a profile's, Triton's, or an assumed one]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    block_size: Option<Dimensions>,
    /// The blocks of the grid [default: a profile's, or any]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    grid_size: Option<Dimensions>,
    /// Dynamic shared memory of a block, such as 4096 or 48KiB [default: a profile's, Triton's, or unknown]
    #[arg(long, value_name = "BYTES")]
    dynamic_shared: Option<Bytes>,
    /// The value of an integer parameter, counted from 0; 0+16=VALUE is for a field of a struct [default: any]
    #[arg(long, value_name = "INDEX=VALUE", value_delimiter = ',', value_parser = parse_parameter)]
    param: Vec<(ParameterIndex, i128)>,
    /// The size of what a pointer parameter points to, such as 0=4096 or 1=16MiB
    #[arg(long, value_name = "INDEX=BYTES", value_delimiter = ',', value_parser = parse_buffer)]
    buffer: Vec<(ParameterIndex, u64)>,
}

impl FullLaunchArguments {
    pub fn options(&self) -> LaunchOptions {
        let mut options = LaunchOptions::default();
        (options.block_size, options.grid_size) = (self.block_size, self.grid_size);
        options.dynamic_shared = self.dynamic_shared.map(|bytes| bytes.0);
        options.parameters.extend(self.param.iter().copied());
        options.buffers.extend(self.buffer.iter().copied());
        options
    }
}
