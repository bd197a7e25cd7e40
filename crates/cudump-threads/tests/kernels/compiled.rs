//! The cubins of the `.cu` files in this folder.

use std::sync::LazyLock;

use cudump_analysis::{Banks, Catalog};
use cudump_binary::{Binary, Contents, Cubin};
use cudump_sass::InstructionSet;
use cudump_threads::{Kernel, Launch, LaunchSource, Obstacle};

pub static IMAGES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let binary = Binary::open(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kernels/kernels.fatbin").as_ref()).unwrap();
    let object = binary.objects().remove(0);
    let Contents::Fatbin(section) = object.contents().unwrap() else { panic!("it is no fatbin") };
    let entries = section.fatbins().flat_map(|fatbin| fatbin.unwrap().entries());
    entries.map(|entry| entry.unwrap().unpack().unwrap().into_owned()).collect()
});

/// `None` if the cubin has no such kernel.
pub fn with_kernel<T>(
    image: &[u8],
    name: &str,
    work: impl FnOnce(u32, Result<Kernel<'_>, Obstacle>) -> T,
) -> Option<T> {
    let cubin = Cubin::parse(image).unwrap();
    let section = cubin.section_index(format!(".text.{name}").as_bytes())?;
    let (sm, catalog) = (cubin.target().number, Catalog::new(&cubin).unwrap());
    Some(work(sm, Kernel::new(InstructionSet::for_sm(sm).unwrap(), &catalog, &Banks::new(&catalog), section)))
}

/// For each architecture that has it.
pub fn each(name: &str, mut work: impl FnMut(u32, &Kernel<'_>)) {
    let done = IMAGES.iter().filter_map(|image| with_kernel(image, name, |sm, kernel| work(sm, &kernel.unwrap())));
    assert!(done.count() >= 3, "{name} is missing");
}

/// With no dynamic shared memory.
pub fn launch(block: &str) -> Launch {
    Launch { dynamic_shared: Some(0), ..Launch::new(block.parse().unwrap(), LaunchSource::Option) }
}
