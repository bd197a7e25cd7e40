//! Finds the kernels that are stubs in what a GPU loads, but real in another image of their module.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use cudump_analysis::{Stub, Stubs};
use cudump_binary::Fault;

use super::contents::kernel_names;
use super::image::Image;
use super::modules::Module;
use super::ptx::ptx_functions;

/// Each kernel of an image, and what it does if it is a stub.
type StubsByKernel = HashMap<String, Option<Stub>>;

pub struct ModuleStubs<'m, 'a> {
    module: &'m Module<'a>,
    /// By the payload's address and the member's number. Each image is read once, however many GPUs ask.
    read: HashMap<(usize, Option<usize>), Rc<StubsByKernel>>,
}

pub struct StubKernel<'a> {
    pub mangled: String,
    /// The image in which it is a stub.
    pub image: Image<'a>,
    pub does: Stub,
    /// The images in which it is real, cubins first.
    pub real_in: Vec<Image<'a>>,
    /// Whether the loaded code has a kernel to launch in its place: one whose name differs only in digits, as
    /// `attention_sm75` from `attention_sm70`, and which is a stub wherever this one is real.
    pub has_replacement: bool,
}

impl<'m, 'a> ModuleStubs<'m, 'a> {
    pub fn new(module: &'m Module<'a>) -> Self {
        Self { module, read: HashMap::new() }
    }

    /// The stubs in `loaded` that are real in an image that `compares` accepts, by name.
    pub fn among(
        &mut self,
        loaded: &[Image<'a>],
        compares: impl Fn(&Image<'a>) -> bool,
        damage: &mut Vec<Fault>,
    ) -> Vec<StubKernel<'a>> {
        // Where the PTX of the same target is real, the compiler found that the kernel has nothing to do.
        let is_another = |image: &Image<'a>| loaded.iter().all(|loaded| loaded.target != image.target);
        let is_readable = |image: &Image<'a>| image.kind.is_cubin() || image.kind.is_ptx();
        let others = self.module.images(false).filter(|image| is_readable(image) && is_another(image));
        let mut others: Vec<_> = others.filter(compares).collect();
        if others.is_empty() {
            return Vec::new();
        }
        others.sort_by_key(|image| (image.kind.is_ptx(), image.target));

        let loaded: Vec<_> = loaded.iter().filter(|image| is_readable(image)).collect();
        let loaded: Vec<_> = loaded.into_iter().map(|image| (image, self.kernels(image, damage))).collect();
        let mut stubs = BTreeMap::new();
        for (image, kernels) in &loaded {
            stubs.extend(kernels.iter().filter_map(|(name, stub)| Some((name, (*image, (*stub)?)))));
        }
        if stubs.is_empty() {
            return Vec::new();
        }
        let others: Vec<_> = others.iter().map(|image| (image, self.kernels(image, damage))).collect();
        let real_here = loaded.iter().flat_map(|(_, kernels)| kernels.iter()).filter(|(_, stub)| stub.is_none());
        let real_here: Vec<_> = real_here.map(|(name, _)| name).collect();
        let replacements = others.iter().map(|(_, kernels)| {
            let only_here = real_here.iter().filter(|name| matches!(kernels.get(**name), Some(Some(_))));
            only_here.map(|name| without_digits(name)).collect::<HashSet<_>>()
        });
        let replacements: Vec<_> = replacements.collect();

        let found = stubs.into_iter().filter_map(|(name, (image, does))| {
            let real: Vec<_> = (0..others.len()).filter(|&index| others[index].1.get(name) == Some(&None)).collect();
            (!real.is_empty()).then(|| StubKernel {
                mangled: name.clone(),
                image: image.clone(),
                does,
                real_in: real.iter().map(|&index| others[index].0.clone()).collect(),
                has_replacement: real.iter().all(|&index| replacements[index].contains(&without_digits(name))),
            })
        });
        found.collect()
    }

    /// The kernels of an image, if it has been unpacked here and has any.
    pub fn seen_kernels(&self, image: &Image<'a>) -> Option<impl Iterator<Item = &String>> {
        self.read.get(&key(image)).filter(|kernels| !kernels.is_empty()).map(|kernels| kernels.keys())
    }

    /// Whether an image has this kernel, and not as a stub.
    pub fn is_real_in(&mut self, image: &Image<'a>, kernel: &str, damage: &mut Vec<Fault>) -> bool {
        self.kernels(image, damage).get(kernel) == Some(&None)
    }

    fn kernels(&mut self, image: &Image<'a>, damage: &mut Vec<Fault>) -> Rc<StubsByKernel> {
        let read = || kernels(image).map_err(|error| damage.push(error)).unwrap_or_default().into();
        self.read.entry(key(image)).or_insert_with(read).clone()
    }
}

fn key(image: &Image<'_>) -> (usize, Option<usize>) {
    (image.stored().as_ptr().addr(), image.member)
}

fn without_digits(name: &str) -> String {
    name.replace(|c: char| c.is_ascii_digit(), "")
}

fn kernels(image: &Image<'_>) -> Result<StubsByKernel, Fault> {
    let text = |name: &[u8]| String::from_utf8_lossy(name).into_owned();
    if image.kind.is_ptx() {
        let ptx = image.unpack()?;
        let (kernels, others): (Vec<_>, Vec<_>) =
            ptx_functions(&ptx).into_iter().partition(|function| function.is_kernel);
        let mut helpers = HashMap::new();
        for function in others {
            helpers.extend(Stub::of_ptx(&ptx[function.body], &helpers).map(|stub| (function.name, stub)));
        }
        let kernels = kernels.into_iter().map(|kernel| (text(kernel.name), Stub::of_ptx(&ptx[kernel.body], &helpers)));
        return Ok(kernels.collect());
    }
    let cubin = image.cubin()?;
    let stubs = Stubs::new(&cubin);
    let kernels = kernel_names(&cubin).map_err(|error| error.within(image.location))?;
    Ok(kernels.into_iter().map(|(section, name)| (text(name), stubs.of(section))).collect())
}
