//! The tables with a row for each kernel: its time, what the hardware counted, and its code.

use cudump_core::kernel::SourcePlace;
use cudump_core::kernel::measured::main_stall;
use cudump_core::profile::{Code, KernelTime, LaunchShape, Measurements, Nanoseconds, Waste};
use cudump_core::style::{BAD, DIM, GOOD, NAME, PLAIN};
use cudump_core::wording::{count, list, sides};

use super::cells::{self, optional, total};
use crate::terminal::Column::{self, Left, Name, Right};
use crate::terminal::{Cell, Screen, Table};

/// These give way, in this order, to keep that much of the names.
const SPARE_COLUMNS: [&str; 6] = ["min", "max", "shared", "regs", "launched by", "block"];
const NAME_WIDTH: usize = 42;

/// A column, whether any kernel has something for it, and that.
type Columns<'a, T> = Vec<(Column<'static>, bool, &'a dyn Fn(&KernelTime, &T) -> Cell)>;

fn table<T>(mut columns: Columns<'_, T>, rows: &[(&KernelTime, T)]) -> Table<'static> {
    columns.retain(|column| column.1);
    let mut table = Table::new(columns.iter().map(|column| column.0));
    rows.iter().for_each(|(kernel, more)| table.row(columns.iter().map(|column| column.2(kernel, more))));
    table
}

fn name<T>(kernel: &KernelTime, _: &T) -> Cell {
    Cell::kernel(NAME, &kernel.short_name, [""; 2])
}

/// Also returns a line about those that are left out.
pub fn times(kernels: &[KernelTime], top: usize, screen: Screen) -> (Table<'static>, Option<String>) {
    let whole = total(kernels.iter().map(|kernel| kernel.times.total_ns));
    let (shown, rest) = kernels.split_at(top.min(kernels.len()));
    let rows: Vec<_> = shown.iter().map(|kernel| (kernel, kernel.shapes.first().map(|time| time.shape))).collect();
    let (has_shapes, has_repeats) =
        (rows.iter().any(|row| row.1.is_some()), shown.iter().any(|kernel| kernel.times.calls > 1));
    let mut table = table::<Option<LaunchShape>>(
        vec![
            (Right("time"), true, &|kernel, _| cells::time(&kernel.times, kernel.times.total_ns)),
            (Right(""), true, &|kernel, _| cells::share(kernel.times.total_ns, whole)),
            (Right("calls"), true, &|kernel, _| cells::number(kernel.times.calls)),
            (Right("mean"), has_repeats, &|kernel, _| cells::time(&kernel.times, kernel.times.mean_ns)),
            (Left(""), has_repeats, &|kernel, _| cells::spread(&kernel.times)),
            (Right("min"), has_repeats, &|kernel, _| cells::time(&kernel.times, kernel.times.min_ns)),
            (Right("max"), has_repeats, &|kernel, _| cells::time(&kernel.times, kernel.times.max_ns)),
            (Right("grid"), has_shapes, &|kernel, shape| {
                format!("{}{}", if kernel.shapes.len() > 1 { "*" } else { "" }, cells::grid(shape.as_ref())).into()
            }),
            (Right("block"), has_shapes, &|_, shape| cells::block(shape.as_ref()).into()),
            (Right("regs"), has_shapes, &|_, shape| optional(shape.and_then(|shape| shape.registers))),
            (Right("shared"), has_shapes, &|_, shape| optional(shape.and_then(|shape| shape.shared))),
            (Name("kernel"), true, &name),
            (Name("launched by"), shown.iter().any(|kernel| kernel.launched_by.is_some()), &|kernel, _| {
                Cell::styled(DIM, kernel.launched_by.as_deref().unwrap_or_default())
            }),
        ],
        &rows,
    );
    table.drop_to_fit(&SPARE_COLUMNS, NAME_WIDTH, screen);
    let rest = (!rest.is_empty()).then(|| {
        let time = Nanoseconds(total(rest.iter().map(|kernel| kernel.times.total_ns)));
        format!("{time} in {}.", count(rest.len(), "more kernel"))
    });
    let shapes = shown.iter().any(|kernel| kernel.shapes.len() > 1);
    let shapes = shapes.then(|| "* has several shapes, and this one took the most time.".to_owned());
    (table, rest.into_iter().chain(shapes).reduce(|first, second| first + " " + &second))
}

/// The launch shapes of one kernel.
pub fn shapes(kernel: &KernelTime, top: usize) -> Option<Table<'static>> {
    let mut table = Table::new(["time", "", "calls", "mean", "grid", "block", "regs", "shared"].map(Right));
    for time in kernel.shapes.iter().take(top) {
        table.row([
            Nanoseconds(time.total_ns).into(),
            cells::share(time.total_ns, kernel.times.total_ns),
            cells::number(time.calls),
            Nanoseconds(time.total_ns / time.calls).into(),
            sides(time.shape.grid).into(),
            sides(time.shape.block).into(),
            optional(time.shape.registers),
            optional(time.shape.shared),
        ]);
    }
    (kernel.shapes.len() > 1).then_some(table)
}

pub fn measured(kernels: &[KernelTime]) -> Option<Table<'static>> {
    let rows: Vec<_> = kernels.iter().filter_map(|kernel| Some((kernel, kernel.measured.as_ref()?))).collect();
    let any = |has: fn(&Measurements) -> bool| rows.iter().any(|(_, measured)| has(measured));
    let percent = |value: Option<f64>| optional(value.map(|value| format!("{value:.0}%")));
    let (compute, memory, occupancy) = (
        |_: &KernelTime, measured: &&Measurements| percent(measured.compute_percent),
        |_: &KernelTime, measured: &&Measurements| percent(measured.memory_percent),
        |_: &KernelTime, measured: &&Measurements| percent(measured.occupancy_percent),
    );
    let columns: Columns<'_, &Measurements> = vec![
        (Right("compute"), any(|measured| measured.compute_percent.is_some()), &compute),
        (Right("memory"), any(|measured| measured.memory_percent.is_some()), &memory),
        (Right("occupancy"), any(|measured| measured.occupancy_percent.is_some()), &occupancy),
        (Right("sectors"), any(|measured| measured.sectors.is_some()), &|_, measured| waste(measured.sectors)),
        (Right("banks"), any(|measured| measured.wavefronts.is_some()), &|_, measured| waste(measured.wavefronts)),
        (Left("main stall"), any(|measured| measured.samples > 0), &|_, measured| {
            optional(main_stall(&measured.stalls))
        }),
        (Name("kernel"), true, &name),
    ];
    (columns.iter().filter(|column| column.1).count() > 1).then(|| table(columns, &rows))
}

fn waste(traffic: Option<Waste>) -> Cell {
    let Some(ratio) = traffic.map(Waste::ratio) else {
        return "".into();
    };
    Cell::styled(if ratio >= 1.5 { BAD } else { PLAIN }, format_args!("{ratio:.2}×"))
}

pub fn metrics(kernels: &[KernelTime]) -> impl Iterator<Item = Table<'static>> {
    kernels.iter().filter_map(|kernel| {
        let metrics = Some(&kernel.measured.as_ref()?.metrics).filter(|metrics| !metrics.is_empty())?;
        let mut table = Table::new([Right("mean"), Name("metric")]);
        table.row(["".into(), name(kernel, &())]);
        for (name, value) in metrics {
            let digits = if value.fract() == 0.0 || value.abs() >= 1e4 { 0 } else { 2 };
            table.row([format!("{value:.digits$}").into(), name.into()]);
        }
        Some(table)
    })
}

/// The hottest of the kernels that were found in the binaries.
pub fn code(kernels: &[KernelTime], top: usize) -> Option<Table<'static>> {
    let rows = kernels.iter().filter_map(|kernel| Some((kernel, kernel.code.as_ref()?)));
    let rows: Vec<(_, &Code)> = rows.take(top).collect();
    let any = |has: fn(&Code) -> bool| rows.iter().any(|(_, code)| has(code));
    let columns: Columns<'_, &Code> = vec![
        (Right("time"), true, &|kernel, _| cells::time(&kernel.times, kernel.times.total_ns)),
        (Left("target"), true, &|_, code| code.summary.site.target.as_str().into()),
        (Right("regs"), true, &|_, code| code.summary.registers.into()),
        (Right("spills"), true, &|_, code| match (code.summary.spilled_bytes(), code.summary.spills_estimated) {
            (0, is_estimate) => Cell::styled(DIM, if is_estimate { "~0" } else { "-" }),
            (bytes, is_estimate) => Cell::styled(BAD, format_args!("{}{bytes} B", if is_estimate { "~" } else { "" })),
        }),
        (Right("occupancy"), true, &|_, code| {
            let occupancy = code.summary.occupancy.as_ref();
            optional(occupancy.map(|occupancy| {
                format!("{}{}%", if occupancy.is_upper_bound { "≤" } else { "" }, occupancy.percent())
            }))
        }),
        (Left("tensor"), any(|code| !code.summary.tensor_cores.is_empty()), &|_, code| {
            Cell::styled(GOOD, list(&code.summary.tensor_cores))
        }),
        (Name("kernel"), true, &name),
    ];
    (!rows.is_empty()).then(|| table(columns, &rows))
}

/// The costliest findings of each of the hottest kernels that have any.
pub fn advice(kernels: &[KernelTime], top: usize) -> Option<Table<'static>> {
    let advised = kernels.iter().filter_map(|kernel| Some((kernel, kernel.code.as_ref()?.advice.as_ref()?)));
    let advised: Vec<_> = advised.filter(|(_, findings)| !findings.is_empty()).take(top).collect();
    let mut table = Table::new([Left("kernel"), Column::Words("advice from its code")]);
    for (kernel, findings) in &advised {
        for (index, finding) in findings.iter().take(top.div_ceil(2)).enumerate() {
            let line = SourcePlace::own(&finding.source).map(|place| format!("{place}: ")).unwrap_or_default();
            let name = if index == 0 { kernel.short_name.fit(28) } else { String::new() };
            table.row([Cell::styled(NAME, name), (line + &finding.text()).into()]);
        }
    }
    (!advised.is_empty()).then_some(table)
}
