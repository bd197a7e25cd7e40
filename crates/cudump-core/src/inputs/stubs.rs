//! Finds the kernels that are stubs in what a GPU loads, but real in another image of their module.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use cudump_analysis::{Stub, Stubs, TensorUse};
use cudump_binary::{Fault, Variant};

use super::contents::kernel_names;
use super::image::Image;
use super::modules::Module;
use super::ptx::{PtxFunction, ptx_functions};
use crate::names::template_of;

/// Each kernel of an image, and what it does if it is a stub.
type StubsByKernel = HashMap<String, Option<Stub>>;
/// The payload's address and the member's number.
type ImageKey = (usize, Option<usize>);

pub struct ModuleStubs<'m, 'a> {
    module: &'m Module<'a>,
    /// Each image is read once, however many GPUs ask.
    read: HashMap<ImageKey, Rc<StubsByKernel>>,
    /// Likewise. This decodes whole kernels, so it is asked only where there is code for an `a` or `f` target.
    tensor_uses: HashMap<ImageKey, Rc<HashMap<String, TensorUse>>>,
}

pub struct StubKernel<'a> {
    pub mangled: String,
    /// The image in which it is a stub.
    pub image: Image<'a>,
    pub does: Stub,
    /// The images in which it is real, cubins first.
    pub real_in: Vec<Image<'a>>,
    /// Whether the loaded code has a kernel to launch in its place: one whose name differs only in digits, as
    /// `attention_sm75` from `attention_sm70`, and which is a stub wherever this one is real. Or another instance
    /// of its template, unless this one needs an `a` or `f` target.
    pub has_replacement: bool,
}

impl<'m, 'a> ModuleStubs<'m, 'a> {
    pub fn new(module: &'m Module<'a>) -> Self {
        Self { module, read: HashMap::new(), tensor_uses: HashMap::new() }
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
        let is_readable = |image: &Image<'a>| image.kind.is_readable_code();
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
        let mut hollow = self.hollow(loaded.iter().map(|loaded| loaded.0), &others);
        hollow.retain(|kernel| !stubs.contains_key(&kernel.mangled));
        if stubs.is_empty() {
            return hollow;
        }
        let others: Vec<_> = others.iter().map(|image| (image, self.kernels(image, damage))).collect();
        let real_here = loaded.iter().flat_map(|(_, kernels)| kernels.iter()).filter(|(_, stub)| stub.is_none());
        let real_here: Vec<_> = real_here.map(|(name, _)| name).collect();
        let replacements = others.iter().map(|(_, kernels)| {
            let only_here = real_here.iter().filter(|name| matches!(kernels.get(**name), Some(Some(_))));
            only_here.map(|name| without_digits(name)).collect::<HashSet<_>>()
        });
        let replacements: Vec<_> = replacements.collect();

        let templates = LazyCell::new(|| HashSet::<_>::from_iter(real_here.iter().map(|name| template_of(name))));
        let has_sibling = |name: &str, real: &[usize]| {
            let (is_plain, template) =
                (|&index: &usize| others[index].0.target.variant == Variant::Plain, template_of(name));
            real.iter().all(is_plain) && template.ends_with("<>") && templates.contains(&template)
        };
        let found = stubs.into_iter().filter_map(|(name, (image, does))| {
            let real: Vec<_> = (0..others.len()).filter(|&index| others[index].1.get(name) == Some(&None)).collect();
            (!real.is_empty()).then(|| StubKernel {
                mangled: name.clone(),
                image: image.clone(),
                does,
                real_in: real.iter().map(|&index| others[index].0.clone()).collect(),
                has_replacement: real.iter().all(|&index| replacements[index].contains(&without_digits(name)))
                    || has_sibling(name, &real),
            })
        });
        hollow.extend(found);
        hollow.sort_by(|first, second| first.mangled.cmp(&second.mangled));
        hollow
    }

    /// What CUTLASS leaves of a kernel without the `a`: much of its code, but a trap in place of the tensor cores.
    fn hollow<'i>(&mut self, loaded: impl Iterator<Item = &'i Image<'a>>, others: &[Image<'a>]) -> Vec<StubKernel<'a>>
    where
        'a: 'i,
    {
        let special = Vec::from_iter(others.iter().filter(|image| image.target.variant != Variant::Plain));
        let mut found = Vec::new();
        for image in loaded.filter(|_| !special.is_empty()) {
            for (name, _) in self.tensor_uses(image).iter().filter(|(_, tensor_use)| **tensor_use == TensorUse::Traps) {
                let is_real = |other: &&Image<'a>| self.tensor_uses(other).get(name) == Some(&TensorUse::Uses);
                let real_in = Vec::from_iter(special.iter().copied().filter(is_real).cloned());
                if !real_in.is_empty() {
                    let (mangled, image) = (name.clone(), image.clone());
                    found.push(StubKernel { mangled, image, does: Stub::Traps, real_in, has_replacement: false });
                }
            }
        }
        found.sort_by(|first, second| first.mangled.cmp(&second.mangled));
        found
    }

    /// Damage is reported by those who list the kernels.
    fn tensor_uses(&mut self, image: &Image<'a>) -> Rc<HashMap<String, TensorUse>> {
        self.tensor_uses.entry(key(image)).or_insert_with(|| tensor_uses(image).unwrap_or_default().into()).clone()
    }

    /// The kernels of an image, if it has been unpacked here and has any.
    pub fn seen_kernels(&self, image: &Image<'a>) -> Option<impl Iterator<Item = &String>> {
        self.read.get(&key(image)).filter(|kernels| !kernels.is_empty()).map(|kernels| kernels.keys())
    }

    /// Whether an image has this kernel, and not as a stub.
    pub fn is_real_in(&mut self, image: &Image<'a>, kernel: &str, damage: &mut Vec<Fault>) -> bool {
        self.kernels(image, damage).get(kernel) == Some(&None)
            && self.tensor_uses(image).get(kernel) != Some(&TensorUse::Traps)
    }

    fn kernels(&mut self, image: &Image<'a>, damage: &mut Vec<Fault>) -> Rc<StubsByKernel> {
        let read = || kernels(image).map_err(|error| damage.push(error)).unwrap_or_default().into();
        self.read.entry(key(image)).or_insert_with(read).clone()
    }
}

fn key(image: &Image<'_>) -> ImageKey {
    (image.stored().as_ptr().addr(), image.member)
}

fn without_digits(name: &str) -> String {
    name.replace(|c: char| c.is_ascii_digit(), "")
}

fn text(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}

fn tensor_uses(image: &Image<'_>) -> Result<HashMap<String, TensorUse>, Fault> {
    if image.kind.is_ptx() {
        let ptx = image.unpack()?;
        let of = |function: PtxFunction<'_>| (text(function.name), TensorUse::of_ptx(&ptx[function.body]));
        return Ok(ptx_functions(&ptx).into_iter().filter(|function| function.is_kernel).map(of).collect());
    }
    let cubin = image.cubin()?;
    Ok(kernel_names(&cubin)?.into_iter().map(|(section, name)| (text(name), TensorUse::of(&cubin, section))).collect())
}

fn kernels(image: &Image<'_>) -> Result<StubsByKernel, Fault> {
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
