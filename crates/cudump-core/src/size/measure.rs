//! Goes through the inputs, and enters every byte in the ledger.

use std::path::PathBuf;

use cudump_binary::{Compression, EntryKind, Fault};

use super::answer::{Amount, Dimension};
use super::duplicates::Copy;
use super::estimates;
use super::host::{Claims, HostPiece, length};
use super::image::{Division, Owner};
use super::ledger::{Cuts, Label, Labels, Ledger, Side};
use super::row_names::{DEBUG_INFORMATION, FATBIN_HEADERS, OTHER_FILES, PACKAGING, RELOCATABLE, SHARED};
use super::savings::{Sampler, Tally};
use crate::inputs::{self, File, Found, Image, Input, Module, Origin, Place};
use crate::ordered;
use crate::progress::Progress;
use crate::shares::shares;

#[derive(Default)]
pub struct Findings {
    pub total: Amount,
    pub device_code: Amount,
    pub copies: Vec<Copy>,
    pub savings: Tally,
}

pub struct Measurer<'m> {
    side: Side,
    all: bool,
    /// The new inputs, which also name the old one's files.
    paths: &'m [PathBuf],
    ledger: &'m mut Ledger,
    progress: &'m Progress,
    errors: &'m mut Vec<Fault>,
    findings: Findings,
}

/// An image with the bytes of the file that are its own.
struct Unit<'u, 'a> {
    module: &'u Module<'a>,
    image: Image<'a>,
    amount: Amount,
    /// Whether it is looked into, or else counts as a whole.
    is_divided: bool,
    /// Where to try zstd on it.
    samples: Vec<u64>,
}

impl<'m> Measurer<'m> {
    pub fn new(
        side: Side,
        all: bool,
        paths: &'m [PathBuf],
        ledger: &'m mut Ledger,
        progress: &'m Progress,
        errors: &'m mut Vec<Fault>,
    ) -> Self {
        Self { side, all, paths, ledger, progress, errors, findings: Findings::default() }
    }

    pub fn finish(self) -> Findings {
        self.findings
    }

    /// Returns its size on disk.
    pub fn input(&mut self, input: &Input) -> u64 {
        // The package on disk that is being read, and the download bytes of its members so far.
        let (mut size, mut package) = (0, None::<(Place, Option<u64>)>);
        for found in inputs::walk(std::slice::from_ref(input), self.progress) {
            let place = match &found {
                Found::File(File { place, .. }) | Found::Other(place) | Found::Package(place) => place,
                Found::Fault(fault) => {
                    self.errors.push(fault.clone());
                    continue;
                }
            };
            self.findings.savings.owners.note(place);
            if place.members.is_empty() {
                size += place.size;
                self.packaging(package.take());
            }
            match &found {
                Found::Package(_) if place.members.is_empty() => package = Some((place.clone(), None)),
                Found::Package(_) => self.whole(place, PACKAGING, Amount::plain(0, place.download)),
                Found::File(file) => self.file(file),
                _ => self.whole(place, OTHER_FILES, Amount::plain(place.size, place.download)),
            }
            if let Some(((_, members), download)) = package.as_mut().zip(place.download) {
                *members = Some(members.unwrap_or(0).saturating_add(download));
            }
        }
        self.packaging(package);
        size
    }

    fn packaging(&mut self, package: Option<(Place, Option<u64>)>) {
        if let Some((place, Some(members))) = package {
            let label = self.ledger.text(PACKAGING);
            let labels = Labels { file: label, arch: label, function: label, section: label };
            self.add(labels, Amount::plain(0, Some(place.size.saturating_sub(members))), Cuts::default());
        }
    }

    fn whole(&mut self, place: &Place, kind: &str, amount: Amount) {
        let (file, label) = (self.file_label(place), self.ledger.text(kind));
        self.add(Labels { file, arch: label, function: label, section: label }, amount, Cuts::default());
    }

    /// A file has the same name in an old and a new build, whatever those are called.
    fn file_label(&mut self, place: &Place) -> Label {
        self.ledger.text(&match self.paths {
            [only] => place.inner_name().unwrap_or_else(|| only.display().to_string()),
            _ => place.name(),
        })
    }

    fn add(&mut self, labels: Labels, amount: Amount, cuts: Cuts) {
        if amount.stored > 0 || amount.unpacked > 0 || amount.download > Some(0) {
            self.findings.total += amount;
            self.ledger.add(self.side, labels, amount, cuts);
        }
    }

    fn file(&mut self, file: &File) {
        let modules = file.modules(self.errors);
        let (mut units, host) = claim(file, &modules, self.all);
        let mut host: Vec<_> =
            host.into_iter().map(|piece| (Amount::plain(length(&piece.runs), None), piece)).collect();
        if let Some(download) = file.place.download {
            // A file of one piece needs no samples.
            let is_divided = units.len() + host.len() > 1;
            let deflated = |bytes: &[u8]| if is_divided { estimates::deflated(bytes, file.place.size) } else { 1 };
            let of_unit = |unit: &Unit<'_, '_>| {
                if unit.is_packed_tightly() { unit.amount.stored } else { deflated(unit.image.stored()) }
            };
            let of_host = |(_, piece): &(_, HostPiece<'_>)| piece.runs.iter().map(|run| deflated(run)).sum::<u64>();
            let mut weights = ordered::collect(&units, |unit| unit.amount.stored, of_unit);
            weights.extend(ordered::collect(&host, |(amount, _)| amount.stored, of_host));
            let amounts =
                units.iter_mut().map(|unit| &mut unit.amount).chain(host.iter_mut().map(|(amount, _)| amount));
            amounts.zip(shares(download, weights)).for_each(|(amount, share)| amount.download = Some(share));
        }
        let cuts = Cuts { file: file.place.download.is_some() && units.len() + host.len() > 1, ..Cuts::default() };

        let name = self.file_label(&file.place);
        for (amount, piece) in host {
            let (kind, section) = (self.ledger.text(piece.kind), self.ledger.text(piece.section));
            if piece.kind == FATBIN_HEADERS {
                self.findings.device_code += Amount { download_is_estimate: cuts.file, ..amount };
            }
            self.add(Labels { file: name, arch: kind, function: kind, section }, amount, cuts);
        }

        let is_candidate = |unit: &&mut Unit<'_, '_>| self.side == Side::New && unit.can_be_recompressed();
        let candidates: Vec<_> = units.iter_mut().filter(is_candidate).collect();
        let mut sampler = Sampler::new(candidates.iter().map(|unit| unit.amount));
        candidates.into_iter().for_each(|unit| unit.samples = sampler.positions(unit.amount.unpacked));

        let by_section = self.ledger.divides_by(Dimension::Section);
        self.progress.expect(units.iter().map(Unit::work).fold(0, u64::saturating_add));
        let Ok(()) = ordered::for_each(
            units.into_iter(),
            Unit::work,
            |unit| (unit.divide(by_section), unit),
            |(divided, unit)| {
                self.progress.advance(unit.work());
                let (division, ratios) = divided.unwrap_or_else(|error| {
                    self.errors.push(file.place.locate(error));
                    (Division::whole("[damaged]", unit.amount.unpacked), Vec::new())
                });
                sampler.ratios.extend(ratios);
                self.unit(&unit, division, name, cuts);
                Ok::<_, std::convert::Infallible>(())
            },
        );
        if self.side == Side::New {
            self.findings.savings.add_recompression(sampler);
            self.findings.savings.add_file(file, &modules);
        }
    }

    fn unit(&mut self, unit: &Unit<'_, '_>, division: Division, file: Label, cuts: Cuts) {
        let Unit { module, image, amount, .. } = unit;
        let is_hidden = image.is_relocatable && !unit.is_divided;
        let is_compressed = image.compression() != Compression::None && division.pieces.len() > 1;
        let file_is_cut = cuts.file || amount.download.is_some() && division.pieces.len() > 1;
        let cuts = Cuts { image: is_compressed, group: image.member.is_some(), file: file_is_cut };
        let whole = Amount { stored_is_estimate: cuts.group, download_is_estimate: cuts.file, ..*amount };
        self.findings.device_code += Amount { stored_is_estimate: false, ..whole };
        if (module.origin == Origin::Bare || module.origin == Origin::Registered && image.entry().is_some())
            && image.kind.has_target()
        {
            self.findings.savings.add_image(image, whole);
        }

        let arch = self.ledger.text(&if is_hidden { RELOCATABLE.into() } else { image.target_name() });
        let shared = self.ledger.text(match image.kind {
            _ if is_hidden => RELOCATABLE,
            EntryKind::LTO_IR => "[LTO-IR]",
            _ if unit.is_divided => SHARED,
            _ => "[other device code]",
        });
        let functions: Vec<_> =
            division.functions.iter().map(|function| self.ledger.function(&function.name)).collect();
        let sections = division.sections.iter().map(|section| match (image.location.section, section.as_str()) {
            (Some(host), "") => self.ledger.text(host),
            (Some(host), _) => self.ledger.text(&format!("{host}/{section}")),
            (None, "") => shared,
            (None, _) => self.ledger.text(section),
        });
        let sections: Vec<_> = sections.collect();

        let weights: Vec<_> = division.pieces.iter().map(|piece| piece.size).collect();
        let header = image.header_size().min(amount.stored);
        let stored = shares(amount.stored - header, weights.clone());
        let download = shares(amount.download.unwrap_or(0), weights);
        let mut of_functions = vec![Amount::default(); functions.len()];
        for ((piece, stored), download) in division.pieces.iter().zip(stored).zip(download) {
            let amount = Amount {
                stored,
                unpacked: piece.size,
                download: amount.download.and(Some(download)),
                ..Amount::default()
            };
            let function = match piece.owner {
                Owner::Function(index) => functions[index],
                Owner::DebugInformation => self.ledger.text(DEBUG_INFORMATION),
                Owner::Shared => shared,
            };
            self.add(Labels { file, arch, function, section: sections[piece.section] }, amount, cuts);
            let marked = Amount { stored_is_estimate: cuts.image, download_is_estimate: cuts.file, ..amount };
            match piece.owner {
                Owner::Function(index) => of_functions[index] += marked,
                Owner::DebugInformation => self.findings.savings.add_debug_information(marked),
                Owner::Shared => {}
            }
        }
        let function = self.ledger.text(if is_hidden { RELOCATABLE } else { FATBIN_HEADERS });
        let section = self.ledger.text(image.location.section.unwrap_or(FATBIN_HEADERS));
        self.add(
            Labels { file, arch, function, section },
            Amount::plain(header, amount.download.and(Some(0))),
            Cuts::default(),
        );

        if self.side == Side::New && !image.is_relocatable {
            let is_registered = module.origin == Origin::Registered;
            let copies =
                division.functions.iter().zip(functions).zip(of_functions).map(|((function, name), amount)| Copy {
                    name,
                    arch,
                    file,
                    module: module.number,
                    is_registered,
                    hash: function.hash,
                    is_kernel: function.is_kernel,
                    amount,
                });
            self.findings.copies.extend(copies);
        }
    }
}

/// Divides the file into images and the rest.
fn claim<'u, 'a>(file: &'a File, modules: &'u [Module<'a>], all: bool) -> (Vec<Unit<'u, 'a>>, Vec<HostPiece<'a>>) {
    let (mut claims, mut units, mut host) = (Claims::default(), Vec::new(), Vec::new());
    for module in modules {
        let shows_relocatable = module.shown_parts(all).any(|part| part.is_relocatable);
        for part in module.parts() {
            let (mut images, mut sizes) = (part.images(), Vec::new());
            if let Some(fatbin) = part.fatbin() {
                let runs = claims.take(fatbin.bytes());
                // Two records may point to one fatbin.
                images.retain(|_| length(&runs) == fatbin.bytes().len() as u64);
                sizes.extend(images.iter().map(|image| image.header_size() + image.stored_size));
                let rest = (length(&runs) - sizes.iter().sum::<u64>()) as usize;
                let section = part.location.section.unwrap_or(FATBIN_HEADERS);
                host.push(HostPiece { kind: FATBIN_HEADERS, section, runs: vec![&fatbin.bytes()[..rest]] });
            } else {
                sizes.extend(images.iter().map(|image| length(&claims.take(image.stored()))));
            }
            units.extend(
                images.into_iter().zip(sizes).filter(|(image, size)| *size > 0 || image.member.is_some()).map(
                    |(image, stored)| {
                        let unpacked = image.unpacked_size().saturating_add(image.header_size());
                        let is_divided = image.kind.is_readable_code() && (shows_relocatable || !image.is_relocatable);
                        Unit {
                            module,
                            image,
                            amount: Amount { stored, unpacked, ..Amount::default() },
                            is_divided,
                            samples: Vec::new(),
                        }
                    },
                ),
            );
        }
    }
    host.extend(claims.rest(&file.binary));
    (units, host)
}

impl Unit<'_, '_> {
    fn work(&self) -> u64 {
        if self.is_divided || !self.samples.is_empty() { self.image.size_hint() } else { 0 }
    }

    /// Whether a zip cannot shrink it.
    fn is_packed_tightly(&self) -> bool {
        matches!(self.image.compression(), Compression::Zstd | Compression::Zlib) || self.image.member.is_some()
    }

    fn can_be_recompressed(&self) -> bool {
        let Self { module, image, .. } = self;
        let is_modern = image.entry().is_some_and(|entry| entry.profile().is_none()) && image.member.is_none();
        let is_weak = matches!(image.compression(), Compression::None | Compression::Lz4);
        module.origin != Origin::Data && is_modern && is_weak && (image.kind == EntryKind::ELF || image.kind.is_ptx())
    }

    /// Also returns how well each sample compresses.
    fn divide(&self, by_section: bool) -> Result<(Division, Vec<f64>), Fault> {
        let size = self.amount.unpacked - self.image.header_size();
        if self.work() == 0 {
            return Ok((Division::whole("", size), Vec::new()));
        }
        let bytes = self.image.unpack()?;
        let ratios =
            self.samples.iter().filter_map(|&position| estimates::zstd_ratio(&bytes, position as usize)).collect();
        let division = match self.image.kind {
            _ if !self.is_divided => Division::whole("", size),
            kind if kind.is_ptx() => Division::of_ptx(&bytes, size),
            _ => Division::of_cubin(bytes, size).map_err(|error| error.within(self.image.location))?,
        };
        Ok((if by_section { division } else { division.without_sections() }, ratios))
    }
}
