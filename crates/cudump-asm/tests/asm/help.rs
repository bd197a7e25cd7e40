use cudump_analysis::{Catalog, Code};
use cudump_asm::{Assembled, Error, Options, Source, print_cubin};
use cudump_binary::Cubin;
use cudump_sass::InstructionSet;

pub const FIXTURES: [&str; 6] = ["kepler", "maxwell", "volta-unlinked", "ampere", "hopper-debug", "blackwell"];

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/fixtures/{name}.cubin", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn text_of(cubin: &[u8]) -> String {
    print_cubin(cubin, Cubin::parse(cubin).unwrap().target()).unwrap()
}

pub fn with_hazards() -> Options {
    let mut options = Options::default();
    options.allow_hazards = true;
    options
}

pub fn assemble(text: &str) -> Result<Assembled, Error> {
    Source::parse(text)?.assemble(&Options::default())
}

#[track_caller]
pub fn cubin_of(text: &str) -> Vec<u8> {
    assemble(text).unwrap_or_else(|error| panic!("{error}")).cubin
}

#[track_caller]
pub fn error_of(text: &str) -> String {
    assemble(text).map(|assembled| assembled.changed).unwrap_err().to_string()
}

/// Replaces the first `old` after `after`.
#[track_caller]
pub fn edited(text: &str, after: &str, old: &str, new: &str) -> String {
    let (head, rest) = text.split_at(text.find(after).unwrap());
    assert!(rest.contains(old), "{old}");
    format!("{head}{}", rest.replacen(old, new, 1))
}

pub fn code<'a>(catalog: &Catalog<'a>, section: usize) -> Code<'a> {
    Code::of_section(InstructionSet::for_sm(catalog.cubin.target().number).unwrap(), catalog, section)
}

/// The instructions of a function, without semicolons and padding.
pub fn listing(cubin: &[u8], function: &str) -> Vec<String> {
    let cubin = Cubin::parse(cubin).unwrap();
    let catalog = Catalog::new(&cubin).unwrap();
    let code = code(&catalog, cubin.section_index(format!(".text.{function}").as_bytes()).unwrap());
    let all = code.decoded(0..code.slots.len()).map(|(_, one)| one.to_string().trim_end_matches([' ', ';']).to_owned());
    let mut all: Vec<_> = all.collect();
    all.truncate(all.iter().rposition(|text| text != "NOP").map_or(0, |last| last + 1));
    all
}

pub fn section<'a>(cubin: &'a Cubin<'_>, name: &str) -> &'a [u8] {
    cubin.section_data(cubin.section_index(name.as_bytes()).unwrap_or_else(|| panic!("{name}"))).unwrap()
}
