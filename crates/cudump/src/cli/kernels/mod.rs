//! `cudump kernels`: the figures of each kernel, and gates on them.

pub mod view;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use cudump_core::kernels::{Flaw, Options, Order, Requirement, kernels};
use cudump_core::outcome::Outcome;

use super::shared::{InputArguments, Json, KernelArguments, LaunchArguments, one_of};
use super::ui::Ui;

/// For each order, its heading in the table and its other spellings.
const HEADINGS: [(Order, &[&str]); 18] = [
    (Order::Name, &["kernel", "name"]),
    (Order::Id, &["id"]),
    (Order::Target, &["target"]),
    (Order::Registers, &["regs", "registers"]),
    (Order::Shared, &["shared"]),
    (Order::Dynamic, &["dynamic"]),
    (Order::Stack, &["stack"]),
    (Order::Spills, &["spill", "spill st/ld", "spills"]),
    (Order::SubroutineSpills, &["in-subs", "in subs"]),
    (Order::SharedSpills, &["spill-to-shared", "spill to shared"]),
    (Order::OtherLocal, &["other-local", "other local"]),
    (Order::Size, &["code", "size"]),
    (Order::Mix, &["mix"]),
    (Order::Tensor, &["tensor"]),
    (Order::Block, &["block"]),
    (Order::Time, &["time"]),
    (Order::Occupancy, &["occupancy", "limited by"]),
    (Order::File, &["file", "module"]),
];

/// List kernels with their registers, memory, spills, instruction mix and occupancy
///
/// Exits with 1 if a kernel fails one of the gates.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cudump kernels libkernels.so --arch 90 --sort spills
  cudump kernels libkernels.so -k gemm --block-size 128 --dynamic-shared 48KiB
  cudump kernels libkernels.so --fail-on spills --max-registers 128")]
pub struct Arguments {
    #[command(flatten)]
    inputs: InputArguments,
    #[command(flatten)]
    kernels: KernelArguments,
    /// Include the device functions that were not inlined or placed within a kernel
    #[arg(long)]
    functions: bool,
    /// The heading of the column to sort by: the worst or largest first
    #[arg(long, value_name = "COLUMN", default_value = "kernel", value_parser = heading())]
    sort: Order,
    #[command(flatten)]
    launch: LaunchArguments,
    /// Fail if a kernel has one of these problems
    #[arg(long, value_name = "FLAW", value_delimiter = ',', value_parser = one_of::<Flaw>(), help_heading = "Gates")]
    fail_on: Vec<Flaw>,
    /// Fail if a kernel uses more than N registers
    #[arg(long, value_name = "N", help_heading = "Gates")]
    max_registers: Option<u32>,
    /// Fail if a kernel does not use this unit
    #[arg(long, value_name = "UNIT", value_parser = one_of::<Requirement>(), help_heading = "Gates")]
    require: Option<Requirement>,
    #[command(flatten)]
    json: Json,
}

pub fn run(arguments: Arguments, ui: &mut Ui) -> Outcome {
    let mut options = Options::default();
    options.query = arguments.kernels.query().device_functions(arguments.functions);
    (options.sort, options.launch, options.fail_on) = (arguments.sort, arguments.launch.shape(), arguments.fail_on);
    (options.max_registers, options.require) = (arguments.max_registers, arguments.require);

    let kernels = kernels(&arguments.inputs.inputs(), &options, &ui.progress);
    ui.answer(kernels.offenders.is_empty());
    ui.present("kernels", arguments.json, &kernels, &kernels.errors, |kernels, out, screen| {
        view::write(kernels, options.has_gates(), out, screen)
    })
}

fn heading() -> impl TypedValueParser<Value = Order> {
    let values = HEADINGS.map(|(_, names)| PossibleValue::new(names[0]).aliases(&names[1..]));
    let order = |name: String| HEADINGS.into_iter().find(|heading| heading.1.contains(&&*name));
    PossibleValuesParser::new(values).map(move |name| order(name).map(|heading| heading.0).unwrap_or_default())
}
