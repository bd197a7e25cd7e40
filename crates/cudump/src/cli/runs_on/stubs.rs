//! Finds the kernels that are stubs in what a GPU loads, but real in another image of their module.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cudump_binary::Error;

use super::{Kernel, StubKernel};
use crate::analysis::{Stub, Stubs};
use crate::inputs::{Image, Module, kernel_names, ptx_functions};

/// Each kernel of an image, and what it does if it is a stub.
type Kernels = BTreeMap<String, Option<Stub>>;

pub struct ModuleStubs<'m, 'a> {
    module: &'m Module<'a>,
    /// By the payload's address and the member's number. Each image is read once, however many GPUs ask.
    read: HashMap<(usize, Option<usize>), Kernels>,
}

impl<'m, 'a> ModuleStubs<'m, 'a> {
    pub fn new(module: &'m Module<'a>) -> Self {
        Self { module, read: HashMap::new() }
    }

    pub fn among(&mut self, loaded: &[Image<'a>], file: &str, damage: &mut Vec<Error>) -> Vec<StubKernel> {
        let mut stubs = BTreeMap::new();
        for image in loaded {
            let of_image = self.kernels(image, damage).iter().filter_map(|(name, stub)| Some((name.clone(), (*stub)?)));
            stubs.extend(of_image.map(|(name, does)| (name, (image.target_name(), does, BTreeSet::new()))));
        }
        if stubs.is_empty() {
            return Vec::new();
        }
        for image in self.module.images(false).filter(|image| image.kind.is_cubin() || image.kind.is_ptx()) {
            let real = self.kernels(&image, damage).iter().filter(|(_, stub)| stub.is_none());
            for (name, _) in real {
                if let Some((.., real_for)) = stubs.get_mut(name) {
                    real_for.insert((image.kind.is_ptx(), image.target, image.target_name()));
                }
            }
        }
        // Where the PTX of the same target is real, the compiler found that the kernel has nothing to do.
        let is_another = |real: &(bool, _, String)| loaded.iter().all(|image| image.target != real.1);
        let found = stubs.into_iter().filter_map(|(name, (target, does, real_for))| {
            let real_for: Vec<_> = real_for.into_iter().filter(is_another).map(|(.., name)| name).collect();
            let (file, module) = (file.to_owned(), self.module.number);
            (!real_for.is_empty()).then(|| StubKernel {
                file,
                module,
                kernel: Kernel::new(&name),
                target,
                does,
                real_for,
            })
        });
        found.collect()
    }

    fn kernels(&mut self, image: &Image<'a>, damage: &mut Vec<Error>) -> &Kernels {
        let read = || kernels(image).map_err(|error| damage.push(error)).unwrap_or_default();
        self.read.entry((image.stored().as_ptr().addr(), image.member)).or_insert_with(read)
    }
}

fn kernels(image: &Image<'_>) -> Result<Kernels, Error> {
    let text = |name: &[u8]| String::from_utf8_lossy(name).into_owned();
    if image.kind.is_ptx() {
        let ptx = image.unpack()?;
        let (kernels, others): (Vec<_>, Vec<_>) = ptx_functions(&ptx).into_iter().partition(|one| one.is_kernel);
        let mut helpers = HashMap::new();
        for function in others {
            helpers.extend(Stub::of_ptx(&ptx[function.body], &helpers).map(|stub| (function.name, stub)));
        }
        return Ok(kernels.into_iter().map(|one| (text(one.name), Stub::of_ptx(&ptx[one.body], &helpers))).collect());
    }
    let cubin = image.cubin()?;
    let stubs = Stubs::new(&cubin);
    let kernels: HashMap<_, _> =
        kernel_names(&cubin).map_err(|error| error.within(image.location))?.into_iter().collect();
    let kernels = cubin.functions().filter(|function| kernels.contains_key(&function.section));
    Ok(kernels.map(|kernel| (text(kernel.name), stubs.of(kernel.section))).collect())
}
