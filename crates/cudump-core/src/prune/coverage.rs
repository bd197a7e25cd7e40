//! Looks for evidence that each GPU has code in the input, and that some code stays. It stops reading once it has it.

use std::collections::BTreeMap;

use cudump_binary::{EntryKind, Rewritable};

use super::options::Options;
use crate::fit::{Fitting, Gap};
use crate::gpus::{Gpu, Verdict};
use crate::inputs::{self, File, Image, Module, Origin};
use crate::losses::LooseFile;
use crate::vendors::{self, VendorLibrary};

pub struct Coverage {
    /// Of the GPUs that were asked for.
    pub without_code: Vec<&'static Gpu>,
    /// For each of those: how many modules already fail on it.
    pub failing_modules: BTreeMap<u32, usize>,
    pub has_device_code: bool,
    pub removes_code: bool,
    pub keeps_code: bool,
}

impl Coverage {
    pub fn new(options: &Options) -> Self {
        Self {
            without_code: options.gpus.clone(),
            failing_modules: options.gpus.iter().map(|gpu| (gpu.sm, 0)).collect(),
            has_device_code: false,
            removes_code: false,
            keeps_code: false,
        }
    }

    /// For every file, also those that cannot be pruned.
    pub fn add_file(&mut self, file: &File, modules: &[Module<'_>]) {
        let is_finished = Rewritable::of(file.binary.bytes()).is_ok_and(|kind| kind == Rewritable::Linked);
        let vendor = VendorLibrary::of(file);
        let dispatches = vendor.is_some_and(|vendor| vendor.dispatches);
        let is_dropped = |gpu: &&&Gpu| dispatches && vendors::has_dropped(modules, gpu);
        let dropped: Vec<_> = self.without_code.iter().filter(is_dropped).map(|gpu| gpu.sm).collect();
        modules.iter().for_each(|module| self.add_module(module, is_finished, &dropped));
        // The program picks among loose files and among the modules in its data, and cuBLAS among its own.
        let is_picked = inputs::is_loose(modules) || dispatches;
        for module in modules.iter().filter(|module| !is_picked && module.origin != Origin::Data) {
            let mut fitting = Fitting::new(module);
            for (&sm, failing) in &mut self.failing_modules {
                let fails = Gpu::with_sm(sm).is_some_and(|gpu| {
                    let load = fitting.load(gpu, None);
                    load.verdict == Verdict::Fails
                        || fitting.gaps(&load, gpu, vendor.is_none()).iter().any(|gap| !matches!(gap, Gap::EmptyImage))
                });
                *failing += usize::from(fails && !module.contents().is_ok_and(|contents| contents.is_nothing()));
            }
        }
    }

    fn add_module(&mut self, module: &Module<'_>, is_finished: bool, dropped: &[u32]) {
        self.has_device_code = true;
        self.without_code.retain(|gpu| {
            if dropped.contains(&gpu.sm) {
                return true;
            }
            // Nobody knows what the driver makes of these, but they are not built for GPUs before their own.
            let may_fit = |image: Image<'_>| {
                let is_known = matches!(image.code_name().kind, EntryKind::ELF | EntryKind::PTX | EntryKind::LTO_IR);
                !is_known && image.kind.has_target() && image.target.number <= gpu.sm
            };
            !Options::images_for(gpu, module, is_finished).iter().any(has_contents) && !module.images(true).any(may_fit)
        });
    }

    pub fn add_decided(&mut self, kept: &[Image<'_>], removed: &[Image<'_>]) {
        self.keeps_code = self.keeps_code || kept.iter().any(has_contents);
        self.removes_code = self.removes_code || removed.iter().any(has_contents);
    }

    pub fn add_loose(&mut self, file: &LooseFile, stays: bool) {
        *if stays { &mut self.keeps_code } else { &mut self.removes_code } |= file.has_contents;
    }
}

/// Not so for the cubin that nvcc adds when it links. What cannot be read may hold code.
pub fn has_contents(image: &Image<'_>) -> bool {
    !image.contents().is_ok_and(|contents| contents.is_nothing())
}
