//! Which loose cubins and PTX files belong together. A program picks from such a set by GPU, so not all need fit.

use std::collections::HashSet;

use super::file::Place;
use super::image::Image;
use super::modules::{Module, Origin};

/// The folder beside which `pip` installs packages, and which is at the top of a wheel.
const PYTHON_METADATA: &str = ".dist-info";

/// Learns where Python packages are, from all the files of the inputs.
#[derive(Default)]
pub struct Owners {
    /// The folders that Python packages are installed in.
    python_roots: HashSet<Vec<String>>,
}

/// Loose files with the same owner form one set.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Owner(Vec<String>);

impl Owners {
    /// Call it for every file, also those without device code, before [`of`](Self::of).
    pub fn note(&mut self, place: &Place) {
        let name = place.members.last().map_or_else(|| place.path.to_string_lossy(), |member| member.into());
        if name.contains(PYTHON_METADATA) {
            let mut steps = steps(place);
            steps.truncate(steps.iter().rposition(|step| step.ends_with(PYTHON_METADATA)).unwrap_or(0));
            self.python_roots.insert(steps);
        }
    }

    /// The innermost Python package, archive or input folder that a file is in. Files that were named one by one have
    /// one owner.
    pub fn of(&self, place: &Place) -> Owner {
        let mut steps = steps(place);
        let mut outer = place.clone();
        // `k.cubin.gz` is no more than its one member.
        if place.members.last().is_some_and(|member| steps[steps.len() - 2].starts_with(&format!("{member}."))) {
            outer.members.pop();
            steps.pop();
        }
        let container = match (outer.members.pop(), &place.below_folder) {
            (Some(_), _) => self::steps(&outer).len(),
            (None, Some(below)) => steps.len() - below.components().count(),
            (None, None) => 0,
        };
        let is_in_package = |&length: &usize| self.python_roots.contains(&steps[..length - 1]);
        let package = (container + 1..steps.len()).rfind(is_in_package);
        steps.truncate(package.unwrap_or(container));
        Owner(steps)
    }

    /// The name under which Python imports the package that a file is in.
    pub fn python_package(&self, place: &Place) -> Option<String> {
        let mut steps = steps(place);
        let root = (0..steps.len()).rfind(|&length| self.python_roots.contains(&steps[..length]))?;
        // auditwheel puts the libraries that a package needs in `NAME.libs`.
        steps.swap_remove(root).split('.').next().map(str::to_owned)
    }
}

/// Whether a file with these modules is one cubin or PTX text. A fatbin is not: it is made for the driver to pick from.
pub fn is_loose(modules: &[Module<'_>]) -> bool {
    let [module] = modules else { return false };
    let is_code = |image: Image<'_>| image.entry().is_none() && image.kind.is_readable_code();
    module.origin == Origin::Bare && module.location().member.is_none() && module.images(true).any(is_code)
}

fn steps(place: &Place) -> Vec<String> {
    let on_disk = place.path.components().map(|step| step.as_os_str().to_string_lossy().into_owned());
    on_disk.chain(place.members.iter().flat_map(|member| member.split('/')).map(str::to_owned)).collect()
}
