//! What a GPU gets of a module. The driver goes by headers; this also looks at what the chosen images hold.

use std::collections::BTreeSet;
use std::rc::Rc;

use cudump_binary::Fault;
use foldhash::HashSet;

use crate::gpus::{self, Driver, Fit, Gpu, Load, Verdict};
use crate::inputs::{Image, MAX_EMPTY_SIZE, Module, ModuleStubs, Origin, Part, StubKernel};
use crate::names::template_of;

/// Holds one module against any number of GPUs, and unpacks each image once.
pub struct Fitting<'m, 'a> {
    module: &'m Module<'a>,
    /// The module without the empty cubins of its device link, if it has any.
    without_empty_links: Option<Module<'a>>,
    stubs: ModuleStubs<'m, 'a>,
    /// The images that have been unpacked, and whether each holds nothing.
    checked: Vec<(Image<'a>, bool)>,
    /// The images whose kernels have been listed.
    listed: Vec<(Image<'a>, Rc<HashSet<String>>)>,
    pub damage: Vec<Fault>,
}

/// Kernels that a GPU does not get, although the driver finds an image to load.
pub enum Gap<'a> {
    /// The image holds nothing. That matters only if no other module of the library serves the GPU.
    EmptyImage,
    /// They are real for an earlier target of the GPU's major version, so the host will launch them here too.
    Stubs(Vec<StubKernel<'a>>),
    /// The device link left them out, because their source files were not built for its target.
    NotLinked { kernels: Vec<String>, sources: Vec<Image<'a>> },
    /// The host registers them, and only other images have them.
    Missing(Vec<String>),
    /// They were stubs or missing when `prune` removed the images that showed it.
    Pruned(Vec<String>),
}

impl Gap<'_> {
    /// Mangled. An empty image names none.
    pub fn kernels(&self) -> Vec<String> {
        match self {
            Self::EmptyImage => Vec::new(),
            Self::Stubs(stubs) => stubs.iter().map(|stub| stub.mangled.clone()).collect(),
            Self::NotLinked { kernels, .. } | Self::Missing(kernels) | Self::Pruned(kernels) => kernels.clone(),
        }
    }
}

impl<'m, 'a> Fitting<'m, 'a> {
    pub fn new(module: &'m Module<'a>) -> Self {
        let (without_empty_links, stubs) = (module.without_empty_links(), ModuleStubs::new(module));
        Self { module, without_empty_links, stubs, checked: Vec::new(), listed: Vec::new(), damage: Vec::new() }
    }

    /// The module without the images that are evidence of nothing.
    pub fn loadable(&self) -> &Module<'a> {
        self.without_empty_links.as_ref().unwrap_or(self.module)
    }

    pub fn load(&self, gpu: &Gpu, driver: Option<&Driver>) -> Load<'a> {
        gpus::load(self.loadable(), gpu, driver)
    }

    /// Unpacks what the GPU loads, and so finds any damage to it. Only code that is not NVIDIA's is searched `by_kernel`.
    pub fn gaps(&mut self, load: &Load<'a>, gpu: &Gpu, by_kernel: bool) -> Vec<Gap<'a>> {
        if load.verdict > Verdict::Jit {
            return Vec::new();
        }
        let is_of_generation = |image: &Image<'a>| {
            let sm = Gpu::current_sm(image.target.number);
            by_kernel && sm / 10 == gpu.sm / 10 && sm <= gpu.sm
        };
        let mut stubs = self.stubs.among(&load.images, is_of_generation, &mut self.damage);
        stubs.retain(|stub| !stub.has_replacement);
        // A kernel of a later generation is like a stub: host code mostly tests for that.
        let registered = if by_kernel { self.registered(&load.images, gpu).0 } else { Vec::new() };
        let mut missing = self.missing(&registered, &load.images);
        let mut pruned: BTreeSet<_> = self.module.lost_kernels(gpu.sm).map(String::from).collect();
        // A patch may have given them code since.
        pruned.retain(|name| !load.images.iter().any(|image| self.stubs.is_real_in(image, name, &mut self.damage)));
        let empty_images = load.images.iter().filter(|image| self.holds_nothing(image)).count();
        if empty_images == load.images.len() && missing.is_empty() && pruned.is_empty() {
            return vec![Gap::EmptyImage];
        }
        let stubs = (!stubs.is_empty()).then_some(Gap::Stubs(stubs));
        let mut gaps = Vec::from_iter(stubs.into_iter().chain(self.not_linked(load)));
        for kernel in gaps.iter().flat_map(Gap::kernels) {
            missing.remove(&kernel);
            pruned.remove(&kernel);
        }
        pruned.retain(|kernel| !missing.contains(kernel));
        gaps.extend((!missing.is_empty()).then(|| Gap::Missing(missing.into_iter().collect())));
        gaps.extend((!pruned.is_empty()).then(|| Gap::Pruned(pruned.into_iter().collect())));
        gaps
    }

    /// The images whose kernels the host registers: those up to the GPU's generation, and those after it.
    pub fn registered(&self, loaded: &[Image<'a>], gpu: &Gpu) -> (Vec<Image<'a>>, Vec<Image<'a>>) {
        let is_another = |image: &Image<'a>| loaded.iter().all(|loaded| loaded.target != image.target);
        let registered = self.loadable().shown_parts(false).flat_map(Part::registered_images).filter(is_another);
        registered.partition(|image| Gpu::current_sm(image.target.number) / 10 <= gpu.sm / 10)
    }

    /// The kernels of `others` that `loaded` lacks, and that a program can ask for.
    pub fn missing(&mut self, others: &[Image<'a>], loaded: &[Image<'a>]) -> BTreeSet<String> {
        let is_readable = |image: &Image<'a>| image.kind.is_readable_code();
        if others.is_empty() || loaded.is_empty() || !loaded.iter().all(is_readable) {
            return BTreeSet::new();
        }
        let faults = self.damage.len();
        let (here, there) = (self.kernels_in(loaded), self.kernels_in(others));
        let mut missing: BTreeSet<_> = there.difference(&here).cloned().collect();
        if self.damage.len() > faults {
            missing.clear();
        }
        // Any kernel of a bare fatbin can be asked for by name.
        if !missing.is_empty() && self.module.origin != Origin::Bare {
            // Where a template's arguments depend on the target, each has instances that host code never launches.
            let varying: HashSet<_> = here.difference(&there).map(|name| template_of(name)).collect();
            missing.retain(|name| {
                !varying.contains(&template_of(name)) && self.module.parts().any(|part| part.host_knows(name))
            });
        }
        missing
    }

    /// Mangled. Each image is unpacked once.
    pub fn kernels_in(&mut self, images: &[Image<'a>]) -> Rc<HashSet<String>> {
        let [image] = images else {
            let each: Vec<_> = images.chunks(1).map(|image| self.kernels_in(image)).collect();
            return Rc::new(each.iter().flat_map(|kernels| kernels.iter().cloned()).collect());
        };
        if let Some(kernels) = self.listed_kernels(image) {
            return kernels.clone();
        }
        let kernels = match self.stubs.seen_kernels(image) {
            Some(seen) => Ok(seen.cloned().collect()),
            None => image.contents().map(|contents| contents.kernels.into_iter().collect()),
        };
        let Ok(kernels) = kernels.map(Rc::new).map_err(|error| self.damage.push(error)) else { return Rc::default() };
        self.listed.push((image.clone(), Rc::clone(&kernels)));
        kernels
    }

    fn listed_kernels(&self, image: &Image<'a>) -> Option<&Rc<HashSet<String>>> {
        self.listed.iter().find(|(listed, _)| listed.identity() == image.identity()).map(|(_, kernels)| kernels)
    }

    /// The stubs in `loaded` that are real in an image that `compares` accepts.
    pub fn stubs_among(&mut self, loaded: &[Image<'a>], compares: impl Fn(&Image<'a>) -> bool) -> Vec<StubKernel<'a>> {
        self.stubs.among(loaded, compares, &mut self.damage)
    }

    /// The images that the GPU does not load, but without which its verdict would change.
    pub fn evidence(&mut self, gpu: &Gpu, by_kernel: bool) -> Vec<Image<'a>> {
        let module = self.module;
        // An emptied fatbin could not be told from one that lost its kernels.
        if module.least_size() <= MAX_EMPTY_SIZE && module.contents().is_ok_and(|contents| contents.is_nothing()) {
            let needs_image = |part: &&Part<'a>| gpus::load_alone(part, gpu).images.is_empty();
            let parts = module.parts().filter(needs_image).filter(|_| !module.registers_nothing());
            return parts.filter_map(|part| part.images().into_iter().min_by_key(|image| image.stored_size)).collect();
        }
        let load = self.load(gpu, None);
        let mut evidence = Vec::new();
        for gap in self.gaps(&load, gpu, by_kernel) {
            match gap {
                Gap::Stubs(stubs) => evidence.extend(stubs.into_iter().flat_map(|stub| stub.real_in)),
                Gap::NotLinked { sources, .. } => evidence.extend(sources),
                Gap::EmptyImage => {
                    let with_code = module.images(true).filter(|image| !self.holds_nothing(image));
                    evidence.extend(with_code.min_by_key(|image| image.stored_size));
                }
                // A note takes less room.
                Gap::Missing(_) | Gap::Pruned(_) => {}
            }
        }
        evidence
    }

    pub fn holds_nothing(&mut self, image: &Image<'a>) -> bool {
        if self.stubs.seen_kernels(image).is_some() || self.listed_kernels(image).is_some_and(|all| !all.is_empty()) {
            return false;
        }
        if let Some((_, is_empty)) = self.checked.iter().find(|(checked, _)| checked.identity() == image.identity()) {
            return *is_empty;
        }
        let is_empty = image.holds_nothing().map_err(|error| self.damage.push(error)).unwrap_or(false);
        self.checked.push((image.clone(), is_empty));
        is_empty
    }

    /// nvlink only warns of an object that has no code for the target that it links.
    fn not_linked(&mut self, load: &Load<'a>) -> Option<Gap<'a>> {
        let ([linked], [_]) = (&load.images[..], &self.module.linked[..]) else { return None };
        let target = Gpu::with_sm(linked.target.number).filter(|_| !linked.is_relocatable)?;
        let serves = |image: &Image<'a>| match image.kind.is_cubin() {
            true => target.runs_cubin(image.target) != Fit::No,
            false => target.compiles_ptx(image.target),
        };
        let left_out = self.module.relocatable.iter().map(Part::images).filter(|images| !images.iter().any(serves));
        let smallest = |images: Vec<Image<'a>>| images.into_iter().min_by_key(Image::size_hint);
        let sources: Vec<_> = left_out.filter_map(smallest).collect();
        if sources.is_empty() {
            return None;
        }
        let mut kernels_of = |image: &Image<'a>| {
            image
                .contents()
                .map_err(|error| self.damage.push(error))
                .map(|contents| contents.kernels)
                .unwrap_or_default()
        };
        let mut known: HashSet<_> = kernels_of(linked).into_iter().collect();
        let kernels: Vec<_> = sources.iter().flat_map(kernels_of).filter(|name| known.insert(name.clone())).collect();
        (!kernels.is_empty()).then_some(Gap::NotLinked { kernels, sources })
    }
}
