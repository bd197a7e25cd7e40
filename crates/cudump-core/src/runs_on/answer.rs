//! The answer of `runs-on`, which is also its JSON.

use cudump_analysis::Stub;
use cudump_binary::Fault;
use serde::Serialize;

use crate::gpus::Verdict;
use crate::names;
use crate::version::Version;

/// Whether the inputs run on some GPUs.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RunsOn {
    /// Whether it runs on all the GPUs that were named. `None` if none was.
    pub runs: Option<bool>,
    /// One for each that was named, or for each that there is.
    pub gpus: Vec<GpuAnswer>,
    /// What would fix the failures without building anything.
    pub advice: Vec<Advice>,
    /// How to build the failing code for the GPUs, if building would help.
    pub fix: Option<Fix>,
    /// What could not be read. The rest of the answer does not cover it.
    #[serde(serialize_with = "crate::json::messages")]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub errors: Vec<Fault>,
}

/// The answer for one GPU.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct GpuAnswer {
    /// Such as `sm_89`.
    pub gpu: String,
    /// Cards that have it, the best known first.
    pub names: Vec<String>,
    /// The worst of its libraries.
    pub verdict: Verdict,
    /// Of all libraries.
    pub modules: ModuleCounts,
    /// How many kernels fail, in all libraries.
    pub failing_kernels: usize,
    /// `None` unless all stubs were looked for.
    pub stub_kernels: Option<usize>,
    /// Each that has code. This, `findings` and `stubs` are filled only for a GPU that was named.
    pub libraries: Vec<LibraryAnswer>,
    /// The modules that do not run natively, apart from those for other GPUs.
    pub findings: Vec<Finding>,
    /// The kernels that are stubs here, and real for another target.
    pub stubs: Vec<StubFinding>,
    /// The code that the program loads by itself.
    pub in_data: InData,
}

/// The answer for a file, or for a set of loose cubins and PTX files.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LibraryAnswer {
    /// The file, or the folder or package that holds the set.
    pub name: String,
    /// Which of NVIDIA's libraries it is, if any.
    pub vendor_library: Option<String>,
    /// Whether the program picks among its modules by GPU, so that not all need fit.
    pub picks_by_gpu: bool,
    /// The worst of its modules that count.
    pub verdict: Verdict,
    /// Whether every kernel fails, and not just some.
    pub nothing_runs: bool,
    /// Its modules by verdict.
    pub modules: ModuleCounts,
    /// How many of its kernels fail.
    pub failing_kernels: usize,
}

/// How many modules have each verdict, or none.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ModuleCounts {
    /// They have machine code for the GPU.
    pub native: usize,
    /// The driver compiles or links them first.
    pub jit: usize,
    /// They may or may not load.
    pub unknown: usize,
    /// They do not load, or have kernels that trap.
    pub fails: usize,
    /// They would fail, but a pattern excuses them.
    pub allowed: usize,
    /// They do not fit, and the program picks others that do.
    pub for_other_gpus: usize,
    /// They have neither code nor variables.
    pub without_code: usize,
}

/// The modules in data sections, which have no part in the verdict.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct InData {
    /// How many there are.
    pub modules: usize,
    /// Those that the GPU could load.
    pub fitting: usize,
}

/// A module that does not run natively.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Finding {
    /// Its file, through any packages: `model.whl: lib/_C.so`.
    pub file: String,
    /// Its index in `libraries`.
    pub library: usize,
    /// From 1 in its file.
    pub module: usize,
    /// The path to it in its file.
    pub location: String,
    /// Its source files, which few compilers record.
    pub source: Option<String>,
    /// Never `native`.
    pub verdict: Verdict,
    /// A fixed word for the cause, such as `no_image`.
    pub reason: &'static str,
    /// The cause in a sentence.
    pub message: String,
    /// Those that the module has.
    pub targets: Vec<String>,
    /// Those that fail or may fail, without the allowed ones.
    pub kernels: Vec<KernelName>,
}

/// A kernel's name in both spellings.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct KernelName {
    /// Demangled.
    pub name: String,
    /// As in the symbol table.
    pub mangled: String,
}

/// A kernel that is a stub for the GPU, and real for another target.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct StubFinding {
    /// Its file, through any packages: `model.whl: lib/_C.so`.
    pub file: String,
    /// From 1 in its file.
    pub module: usize,
    /// Its name.
    #[serde(flatten)]
    pub kernel: KernelName,
    /// What the GPU loads.
    pub target: String,
    /// What is left of it.
    pub does: StubBehavior,
    /// The targets for which it has real code.
    pub real_for: Vec<String>,
}

/// One step that would fix some of the failures.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Advice {
    /// `driver`, `other_release`, `other_package`, `unpruned`, `link` or `source`.
    pub kind: &'static str,
    /// What to do.
    pub message: String,
}

/// Settings that one release of the toolkit accepts.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Fix {
    /// To add to nvcc's options.
    pub gencode: Vec<String>,
    /// The whole value: what the failing modules have, and what they lack. Empty if PyTorch cannot build for the GPU.
    pub torch_cuda_arch_list: String,
    /// A CUDA release that builds all of it: the one that built the file, if that will do.
    pub toolkit: Version,
    /// What else has to change.
    pub notes: Vec<String>,
}

impl ModuleCounts {
    /// Those that the verdict rests on.
    pub fn judged(&self) -> usize {
        self.native + self.jit + self.unknown + self.fails + self.allowed
    }

    pub(super) fn add(&mut self, other: Self) {
        self.native += other.native;
        self.jit += other.jit;
        self.unknown += other.unknown;
        self.fails += other.fails;
        self.allowed += other.allowed;
        self.for_other_gpus += other.for_other_gpus;
        self.without_code += other.without_code;
    }
}

impl KernelName {
    pub(super) fn new(mangled: &str) -> Self {
        Self { name: names::demangle(mangled).into_owned(), mangled: mangled.to_owned() }
    }
}

/// All that a stub does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum StubBehavior {
    /// It returns at once.
    Returns,
    /// It calls `printf` or fails an `assert`.
    Reports,
    /// It stops the launch with an error.
    Traps,
    /// The host registers the kernel, but the image has nothing of it.
    Missing,
}

impl From<Stub> for StubBehavior {
    fn from(stub: Stub) -> Self {
        match stub {
            Stub::Returns => Self::Returns,
            Stub::Reports => Self::Reports,
            Stub::Traps => Self::Traps,
        }
    }
}
