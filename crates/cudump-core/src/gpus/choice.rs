//! What a value of `--gpu` stands for: a GPU by its name, or those of this machine.

use cudump_binary::Fault;

use super::driver::Driver;
use super::gpu::Gpu;
use super::libcuda::{self, Failure};
use crate::version::Version;

// The values of `CUresult`.
const STUB_LIBRARY: i32 = 34;
const NO_DEVICE: i32 = 100;
const SYSTEM_DRIVER_MISMATCH: i32 = 803;

/// Some GPUs by their names, or those of this machine.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct GpuChoice {
    /// Each once, in the order given.
    pub gpus: Vec<&'static Gpu>,
    /// The installed one, for `here`.
    pub driver: Option<Driver>,
}

impl GpuChoice {
    /// The name that asks the installed driver.
    pub const HERE: &str = "here";

    /// Each is `here` or whatever [`Gpu::named`] takes, or several of those with commas between them.
    pub fn of_names(names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Fault> {
        let mut choices = Vec::new();
        for list in names {
            choices.extend(list.as_ref().split(',').map(Self::named));
        }
        Ok(Self::union(choices.into_iter().collect::<Result<Vec<_>, _>>()?))
    }

    /// For what is judged by one kind of GPU.
    #[doc(hidden)]
    pub fn one(name: &str) -> Result<&'static Gpu, Fault> {
        match Self::of_names([name])?.gpus[..] {
            [gpu] => Ok(gpu),
            _ => Err(Fault::invalid_option("name one kind of GPU")),
        }
    }

    fn named(text: &str) -> Result<Self, Fault> {
        if text.trim().eq_ignore_ascii_case(Self::HERE) {
            return Self::installed()
                .map_err(|why| Fault::invalid_option(format_args!("{why}; name a GPU instead, such as h100 or 8.9")));
        }
        Ok(Self { gpus: vec![Gpu::named(text)?], driver: None })
    }

    #[doc(hidden)]
    pub fn union(selections: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Self { gpus: Vec::new(), driver: None };
        for selection in selections {
            all.driver = all.driver.or(selection.driver);
            for gpu in selection.gpus {
                if all.gpus.iter().all(|known| known.sm != gpu.sm) {
                    all.gpus.push(gpu);
                }
            }
        }
        all
    }

    fn installed() -> Result<Self, String> {
        let answers = libcuda::ask().map_err(explain)?;
        if answers.capabilities.is_empty() {
            return Err(no_gpu());
        }
        let version = answers.version.unsigned_abs();
        let cuda = Version(version / 1000, version % 1000 / 10);
        let driver = Driver::of_cuda(cuda)
            .map_err(|_| format!("the installed driver is of CUDA {cuda}, which cudump does not know"))?;
        let gpu = |sm: i32| {
            let gpu = u32::try_from(sm).ok().and_then(Gpu::with_sm);
            gpu.ok_or_else(|| format!("this machine has a GPU that cudump does not know, sm_{sm}"))
        };
        Ok(Self { gpus: answers.capabilities.into_iter().map(gpu).collect::<Result<_, _>>()?, driver: Some(driver) })
    }
}

fn explain(failure: Failure) -> String {
    match failure {
        Failure::Load(cause) => format!("found no NVIDIA driver on this machine ({cause})"),
        Failure::Call { status: STUB_LIBRARY, .. } => {
            "found only the CUDA toolkit's stub library on this machine, and no driver".into()
        }
        Failure::Call { status: NO_DEVICE, .. } => no_gpu(),
        Failure::Call { status: SYSTEM_DRIVER_MISMATCH, .. } => {
            "the driver's library and its kernel module are of different versions, as after an upgrade without a restart"
                .into()
        }
        Failure::Call { function, status } => format!("the installed driver fails in {function}, with error {status}"),
    }
}

fn no_gpu() -> String {
    let hidden = std::env::var("CUDA_VISIBLE_DEVICES").map(|value| format!(" with CUDA_VISIBLE_DEVICES='{value}'"));
    format!("the installed driver finds no GPU{}", hidden.unwrap_or_default())
}
