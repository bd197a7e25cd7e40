//! Goes through the files of the input, and decides what becomes of each. It changes nothing.

use std::collections::BTreeSet;

use cudump_binary::{Fault, FaultKind, Rewritable, Rewritten};
use indexmap::IndexMap;

use super::answer::{GpuAccount, PrunedFile, Pruning, TargetTally};
use super::coverage::Coverage;
use super::file;
use super::options::Options;
use crate::gpus::{Gpu, Release};
use crate::inputs::{self, File, Found, Owners};
use crate::losses::{LooseFile, Losses};
use crate::progress::Progress;
use crate::repack::{Command, Members, SizeChange};
use crate::wording::{count, list};

pub struct Survey<'s> {
    options: &'s Options,
    progress: &'s Progress,
    pub pruning: Pruning,
    coverage: Coverage,
    losses: Losses,
    owners: Owners,
    loose: Vec<LooseFile>,
    /// Why files with device code have to stay as they are.
    refusals: Vec<Fault>,
}

impl Command for Survey<'_> {
    type Error = Fault;
    const NAME: &'static str = "prune";

    fn only_file<'a>(&mut self, file: &'a File, is_in_place: bool) -> Result<Rewritten<'a>, Fault> {
        // Damage to a fatbin that has to move is an error below, and any other stays as it is.
        let modules = file.modules(&mut self.pruning.warnings);
        if inputs::is_loose(&modules) {
            return Err(file.place.locate(Fault::unsupported(
                "this is a cubin or PTX text, the code for one target; prune the folder or package that it is in",
            )));
        }
        self.coverage.add_file(file, &modules);
        let pruned = file::prune(file, &modules, self.options, &mut self.coverage, self.progress)?;
        self.pruning.files.push(pruned.outcome);
        self.pruning.warnings.extend(pruned.warnings);
        self.losses = pruned.losses;
        self.check(is_in_place)?;
        Ok(pruned.rewritten)
    }

    fn members(
        &mut self,
        found: impl Iterator<Item = Found>,
        members: &mut Members<'_>,
        is_in_place: bool,
    ) -> Result<(), Fault> {
        for found in found {
            match found {
                Found::File(file) => {
                    self.owners.note(&file.place);
                    self.member(&file, members)?;
                }
                Found::Other(place) | Found::Package(place) => self.owners.note(&place),
                Found::Fault(fault) => self.error(fault)?,
            }
        }
        self.decide_loose(members);
        if self.pruning.files.is_empty() && !self.refusals.is_empty() {
            return Err(self.refusals.swap_remove(0));
        }
        self.pruning.warnings.append(&mut self.refusals);
        self.check(is_in_place)
    }
}

impl<'s> Survey<'s> {
    pub fn new(pruning: Pruning, options: &'s Options, progress: &'s Progress) -> Self {
        let (coverage, losses, owners) = (Coverage::new(options), Losses::default(), Owners::default());
        Self { options, progress, pruning, coverage, losses, owners, loose: Vec::new(), refusals: Vec::new() }
    }

    /// Refuses what looks like a mistake.
    fn check(&self, is_in_place: bool) -> Result<(), Fault> {
        let Self { pruning: Pruning { errors, .. }, coverage, .. } = self;
        let present = self.present();
        if coverage.has_device_code && !coverage.without_code.is_empty() {
            let gpus = list(coverage.without_code.iter().map(|gpu| format!("{gpu} ({})", gpu.examples())));
            let present = if present.is_empty() { present } else { format!("; its targets are {present}") };
            let unread = errors.first().map(|error| format!("; not all of it could be read: {error}"));
            return Err(of_input(
                &self.pruning,
                Fault::refused(format_args!("no code in it runs on {gpus}{present}{}", unread.unwrap_or_default())),
            ));
        }
        if is_in_place && coverage.removes_code && !coverage.keeps_code {
            return Err(of_input(
                &self.pruning,
                Fault::refused(format_args!("none of its code ({present}) would stay; if you mean that, write a copy")),
            ));
        }
        Ok(())
    }

    pub fn finish(mut self) -> Pruning {
        let present = self.present();
        let pruning = &mut self.pruning;
        if pruning.files.iter().any(|file| file.recompressed > 0) {
            pruning.oldest_driver = Release::for_zstd().driver;
        }
        if pruning.files.iter().all(|file| file.targets.is_empty() && file.left_in_data == 0) {
            pruning.warnings.push(of_input(pruning, Fault::no_match("there is no device code to prune")));
            return self.pruning;
        }
        for name in self.options.keep.iter().chain(&self.options.drop) {
            if !pruning.files.iter().flat_map(|file| &file.targets).any(|tally| name.is_of(tally.code)) {
                pruning
                    .warnings
                    .push(of_input(pruning, Fault::no_match(format_args!("there is no {name}, only {present}"))));
            }
        }
        for gpu in Gpu::all() {
            let failing_before = self.coverage.failing_modules.get(&gpu.sm).copied();
            let (asked, loss) = (failing_before.is_some(), self.losses.0.remove(&gpu.sm));
            pruning.gpus.extend((asked || loss.is_some()).then(|| GpuAccount {
                gpu: gpu.to_string(),
                asked,
                failing_before,
                loss,
            }));
        }
        pruning.gpus.sort_by_key(|account| !account.asked);
        self.pruning
    }

    fn member(&mut self, file: &File, members: &mut Members<'_>) -> Result<(), Fault> {
        let mut damage = Vec::new();
        let modules = file.modules(&mut damage);
        self.coverage.add_file(file, &modules);
        let is_loose = inputs::is_loose(&modules);
        let can_change = match is_loose {
            true => members.check(&file.place),
            false => members
                .check(&file.place)
                .and_then(|()| Rewritable::of(file.binary.bytes()).map(drop).map_err(|error| file.place.locate(error))),
        };
        if let Err(refusal) = can_change {
            self.pruning.errors.extend(damage);
            // One warning stands for all the files of an inner package.
            if !modules.is_empty() && self.refusals.last() != Some(&refusal) {
                self.refusals.push(refusal);
            }
            return Ok(());
        }
        if is_loose {
            self.pruning.errors.extend(modules[0].contents().err().map(|error| file.place.locate(error)));
            self.loose.extend(LooseFile::of(&file.place, &modules[0]));
            return Ok(());
        }
        let pruned = match file::prune(file, &modules, self.options, &mut self.coverage, self.progress) {
            Ok(pruned) => pruned,
            Err(fault) => return self.error(fault),
        };
        if pruned.outcome.is_changed() {
            members.replace(&file.place, &pruned.rewritten)?;
        }
        self.pruning.warnings.extend(damage.into_iter().chain(pruned.warnings));
        self.pruning.files.extend(Some(pruned.outcome).filter(|_| !modules.is_empty()));
        self.losses.add_all(pruned.losses);
        Ok(())
    }

    /// A member that cannot be read is copied. But a full disk is no fault of the member, and ends the run.
    fn error(&mut self, fault: Fault) -> Result<(), Fault> {
        if fault.kind() == FaultKind::NoTemporarySpace {
            return Err(fault);
        }
        self.pruning.errors.push(fault);
        Ok(())
    }

    /// The program picks among loose files by rules of its own, so every file that fits stays, not just the nearest.
    fn decide_loose(&mut self, members: &mut Members<'_>) {
        let mut sets = IndexMap::<_, Vec<_>>::new();
        self.loose.iter().for_each(|file| sets.entry(self.owners.of(&file.place)).or_default().push(file));
        for set in sets.values() {
            let is_chosen = |file: &LooseFile| self.options.keeps(file.code, |gpu| file.fits(gpu));
            // Without its last file, nothing would show that the program needs code which is not there.
            let has_kernels = set.iter().any(|file| file.has_kernels());
            let counts = |file: &LooseFile| if has_kernels { file.has_kernels() } else { file.has_contents };
            let stays_whole = !set.iter().any(|file| counts(file) && is_chosen(file));
            if let Some(first) = set.iter().find(|file| stays_whole && !is_chosen(file)) {
                self.pruning.warnings.push(first.place.locate(Fault::refused(format_args!(
                    "no file of its set ({}) would stay, so the set is left as it is",
                    count(set.len(), "loose file")
                ))));
            }
            let stays = |file: &LooseFile| stays_whole || is_chosen(file) || members.is_link_target(&file.place);
            self.losses.add_all(Losses::of_set(set, stays));
            for (file, stays) in Vec::from_iter(set.iter().map(|&file| (file, stays(file)))) {
                self.coverage.add_loose(file, stays);
                self.pruning.files.push(loose_outcome(file, stays));
                if !stays {
                    members.remove(&file.place);
                }
            }
        }
    }

    fn present(&self) -> String {
        let tallies = self.pruning.files.iter().flat_map(|file| &file.targets);
        let present: BTreeSet<_> = tallies.map(|tally| (tally.code.target, &tally.target)).collect();
        list(present.into_iter().map(|(_, name)| name))
    }
}

fn loose_outcome(file: &LooseFile, stays: bool) -> PrunedFile {
    let (kept, removed) = (usize::from(stays), usize::from(!stays));
    PrunedFile {
        member: file.place.inner_name(),
        size: SizeChange { before: file.place.size, after: if stays { file.place.size } else { 0 } },
        loose: true,
        targets: vec![TargetTally {
            target: file.target_name.clone(),
            relocatable: false,
            kept,
            removed,
            code: file.code,
        }],
        ..PrunedFile::default()
    }
}

fn of_input(pruning: &Pruning, fault: Fault) -> Fault {
    fault.in_file(&pruning.input)
}
