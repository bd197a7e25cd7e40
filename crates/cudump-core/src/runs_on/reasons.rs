//! Puts into words why a module does not run natively.

use std::collections::BTreeMap;

use super::options::Options;
use crate::gpus::{Driver, Fit, Gpu, Load, MinimumDriver, Obstacle, Release, Verdict};
use crate::inputs::{Image, Module};
use crate::version::Version;
use crate::wording::list;

const ORIN: u32 = 87;
/// From here on Orin takes the toolkit of Arm servers. NVIDIA's documents still exclude it from binary compatibility.
const ORIN_JOINS_SERVERS: Version = Version(13, 2);

/// All that a module has, machine code first.
pub fn targets(module: &Module<'_>) -> Vec<String> {
    // Relocatable machine code would only repeat the linked.
    let shown = module.images(false);
    names(shown.chain(module.images(true).filter(|image| !image.kind.is_cubin())))
}

pub fn names<'a>(images: impl Iterator<Item = Image<'a>>) -> Vec<String> {
    let images = images.filter(|image| image.kind.has_target());
    let named =
        images.map(|image| ((!image.kind.is_cubin(), !image.kind.is_ptx(), image.target, image.target_name()), ()));
    BTreeMap::from_iter(named).into_keys().map(|(.., name)| name).collect()
}

/// A word for programs, and a sentence for people.
pub fn explain(load: &Load<'_>, targets: &[String], gpu: &Gpu, options: &Options) -> (&'static str, String) {
    let (has, loads) = (list(targets), list(names(load.images.iter().cloned())));
    let too_old = |what: &str, needs: String| too_old(what, &needs, load, gpu, options.driver);
    let Some(obstacle) = load.obstacle else {
        let ptx = load.images.iter().filter_map(Image::ptx_version).max();
        let release = |ptx| Release::at_least(Release::for_ptx(ptx)?.cuda.max(gpu.since));
        let needs =
            ptx.map(|ptx| format!(", which takes {}", oldest(release(ptx)))).filter(|_| options.driver.is_none());
        let needs = if options.no_jit { Some(", which --no-jit rules out".into()) } else { needs };
        let work = match load.images.iter().any(|image| image.is_relocatable) {
            true if ptx.is_none() => "linked",
            true => "compiled and linked",
            false => "compiled",
        };
        let used = load.images.iter().filter(|image| !image.kind.is_cubin() || gpu.runs_image(image) == Fit::Yes);
        let loads = list(names(used.cloned()));
        return ("jit", format!("{work} at load from {loads}{}", needs.unwrap_or_default()));
    };
    match obstacle {
        Obstacle::NoImage if targets.is_empty() => ("no_image", "no code for any GPU".into()),
        Obstacle::NoImage => ("no_image", format!("no code for {gpu}, only {has}")),
        Obstacle::NoImageToLink => (
            "no_image_to_link",
            format!("no linked code for {gpu}, and only some of its source files have code to link from"),
        ),
        Obstacle::Tegra => {
            let mut sentence = format!("{loads} code is not promised to run on {gpu}, because one of them is a Tegra");
            if gpu.sm == ORIN && options.driver.is_none_or(|driver| driver.release.cuda >= ORIN_JOINS_SERVERS) {
                sentence += &format!("; PyTorch expects it to from CUDA {ORIN_JOINS_SERVERS} on");
            }
            ("tegra", sentence)
        }
        Obstacle::WithoutMercury => (
            "without_mercury",
            format!("{loads} code without Mercury sections, as after an edit, is not promised to run on {gpu}"),
        ),
        Obstacle::LtoIr => ("lto_ir", format!("LTO-IR runs only if the program links it; there is {has}")),
        Obstacle::OtherKind => ("other_kind", format!("cudump has no rule for some of {has}")),
        Obstacle::Damage => ("damage", "a part cannot be read, and the rest does not fit".into()),
        Obstacle::SourcesElsewhere => (
            "sources_elsewhere",
            format!("no linked code for {gpu}, and the code that it was linked from is in other files"),
        ),
        Obstacle::DriverBeforeGpu => {
            ("driver_before_gpu", too_old(&gpu.to_string(), oldest(obstacle.release_needed(gpu))))
        }
        Obstacle::DriverAfterGpu => {
            let driver = options.driver.map(|driver| driver.to_string()).unwrap_or_default();
            let last = Driver::last_for(gpu).map(|last| format!("; the last that does is {last}")).unwrap_or_default();
            ("driver_after_gpu", format!("{driver} no longer runs {gpu}{last}"))
        }
        Obstacle::DriverBeforePtx(ptx) => {
            let what = format!("no code for {gpu}, and PTX {ptx}");
            ("driver_before_ptx", too_old(&what, oldest(obstacle.release_needed(gpu))))
        }
        Obstacle::DriverBeforeToolkit(cuda) => {
            let sentence = match MinimumDriver::for_major(cuda.0) {
                Some(minimum) => too_old(&format!("code from CUDA {}", cuda.0), format!("{minimum} or later")),
                None => too_old(&format!("code from CUDA {cuda}"), oldest(obstacle.release_needed(gpu))),
            };
            ("driver_before_toolkit", sentence)
        }
        Obstacle::DriverBeforeZstd => {
            ("driver_before_zstd", too_old("zstd compression", oldest(obstacle.release_needed(gpu))))
        }
    }
}

fn oldest(release: Option<&Release>) -> String {
    release.map_or("a newer driver".into(), |release| format!("{release} or later"))
}

/// Says that `what` needs a newer driver, and whether there is one for the GPU.
fn too_old(what: &str, needs: &str, load: &Load<'_>, gpu: &Gpu, given: Option<Driver>) -> String {
    let needed = load.obstacle.and_then(|obstacle| obstacle.release_needed(gpu));
    let last = Driver::last_for(gpu).filter(|last| needed.is_none_or(|needed| needed.cuda > last.release.cuda));
    let instead = match (last, given) {
        (Some(last), _) if needed.is_some_and(|needed| gpu.has_driver(needed)) => {
            format!(", but the last for {gpu} is {last}, unless NVIDIA's CUDA upgrade package is installed")
        }
        (Some(last), _) => format!(", but the last for {gpu} is {last}"),
        (None, Some(given)) if load.verdict == Verdict::Unknown => format!(", which {given} may not be"),
        (None, Some(given)) => format!(", not {given}"),
        (None, None) => String::new(),
    };
    format!("{what} takes {needs}{instead}")
}
