//! Fatbins and libraries that are pruned, recompressed and patched.

use std::fs;

use anyhow::{Result, ensure};

use super::compiler::{CONSTANTS, Compiler, Kernels, source};
use super::pack::{ANY_LATER_DRIVER, Case, Expectation, GPUS, Group, Launch, Pack};
use super::texts;
use crate::toolkit::{self, succeed};

const FIRST_DRIVER_WITH_ZSTD: u32 = 12040;
/// A GPU, and the target of another in its family.
const RELATIVES: [(u32, &str); 5] = [(86, "80"), (89, "80"), (103, "100f"), (107, "100f"), (121, "120f")];

/// A fatbin or library with code for several GPUs, and the same built with the other constant.
struct Built {
    what: String,
    original: Launch,
    other: Launch,
    gpus: Vec<u32>,
    first_driver: u32,
}

pub fn add_fatbins(pack: &mut Pack, compiler: &Compiler) -> Result<()> {
    let (major, gpus) = (compiler.major, Vec::from_iter(GPUS.into_iter().filter(|&sm| compiler.knows(sm))));
    let codes: Vec<_> = gpus.iter().map(|sm| format!("sm_{sm}")).collect();
    let [original, other] =
        ["kernels", "other"].map(|name| Launch::new(&format!("cuda{major}-{name}.fatbin"), "chain"));
    compiler.fatbin(pack, &original.file, Kernels::Original, &codes, true)?;
    compiler.fatbin(pack, &other.file, Kernels::WithOtherConstant, &codes, true)?;
    Built { what: format!("fatbin of CUDA {major}"), original, other, gpus, first_driver: compiler.first_driver() }
        .add(pack)?;

    for (sm, target) in RELATIVES.into_iter().filter(|&(sm, _)| compiler.knows(sm)) {
        let (original, file) =
            (compiler.cubin(pack, Kernels::Original, target)?, format!("cuda{major}-edited-{target}.cubin"));
        pack.cudump_with_text(&format!("patch -o {file} {original}"), &grown_edit(pack, &original, target)?)?;
        pack.cases.push(Case {
            sm,
            drivers: compiler.first_driver()..=ANY_LATER_DRIVER,
            group: Group::Patched,
            name: format!("edit for sm_{target} of CUDA {major}"),
            // It has lost its Mercury sections.
            expectation: if sm >= 100 { Expectation::Anything } else { Expectation::Same },
            subject: Launch::new(&file, "chain"),
            baseline: Some(Launch::new(&compiler.cubin(pack, Kernels::WithOtherConstant, target)?, "chain")),
        });
    }
    Ok(())
}

/// With the CUDA runtime linked in, and with two more modules, of which pruning empties at least one.
pub fn add_libraries(pack: &mut Pack) -> Result<()> {
    let nvcc = toolkit::tool("nvcc")?;
    let compile = || {
        let mut command = pack.command(&nvcc);
        command.args(["-Xcompiler", "-fPIC,-fvisibility=hidden", "-L"]).arg(nvcc.with_file_name("../lib"));
        command
    };
    let mut objects = Vec::new();
    for sm in [75, 120] {
        let (file, object) = (pack.work.join(format!("only{sm}.cu")), pack.work.join(format!("only{sm}.o")));
        fs::write(&file, format!("__global__ void only{sm}(int *out) {{ *out = {sm}; }}"))?;
        succeed(
            compile().args(["-c", &format!("-gencode=arch=compute_{sm},code=sm_{sm}"), "-o"]).args([&object, &file]),
        )?;
        objects.push(object);
    }
    let [original, other] = ["kernels.so", "other.so"].map(|file| Launch::new(file, "run_chain"));
    let targets = GPUS.map(|sm| format!("sm_{sm}")).join(",");
    for (library, constant) in [&original, &other].into_iter().zip(CONSTANTS) {
        let options = [
            "-shared",
            "-DCHAIN_ALONE",
            &format!("-DCONSTANT={constant}"),
            &format!("-gencode=arch=compute_75,code=[{targets}]"),
        ];
        succeed(compile().args(options).arg(source("library.cu")).args(&objects).args(["-o", &library.file]))?;
    }
    Built { what: "library with the CUDA runtime".into(), original, other, gpus: GPUS.into(), first_driver: 13000 }
        .add(pack)
}

impl Built {
    fn add(&self, pack: &mut Pack) -> Result<()> {
        let Self { what, original, other, gpus, first_driver } = self;
        let variant = |name: &str| Launch::new(&format!("{name}-{}", original.file), original.kernel);
        let (recompressed, patched) = (variant("recompressed"), variant("patched"));
        pack.cudump(&format!("prune {} --recompress -o {}", original.file, recompressed.file))?;
        fs::copy(pack.folder.join(&original.file), pack.folder.join(&patched.file))?;
        for sm in gpus {
            let edit = grown_edit(pack, &original.file, &sm.to_string())?;
            pack.cudump_with_text(&format!("patch -o {0} {0}", patched.file), &edit)?;
        }
        for &sm in gpus {
            let (pruned, both) = (variant(&format!("pruned{sm}")), variant(&format!("patched-pruned{sm}")));
            pack.cudump(&format!("prune {} --gpu {sm} -o {}", original.file, pruned.file))?;
            pack.cudump(&format!("prune {} --gpu {sm} -o {}", patched.file, both.file))?;
            let cases = [
                (Group::Pruned, "pruned", Expectation::Same, &pruned, original),
                (Group::Pruned, "recompressed", Expectation::Same, &recompressed, original),
                (Group::Patched, "patched", Expectation::Same, &patched, other),
                (Group::Patched, "no longer the original", Expectation::Different, &patched, original),
                (Group::Patched, "patched and pruned", Expectation::Same, &both, other),
            ];
            pack.cases.extend(cases.map(|(group, name, expectation, subject, baseline)| Case {
                sm,
                drivers: if name == "recompressed" { FIRST_DRIVER_WITH_ZSTD.max(*first_driver) } else { *first_driver }
                    ..=ANY_LATER_DRIVER,
                group,
                name: format!("{what}: {name}"),
                expectation,
                subject: subject.clone(),
                baseline: Some(baseline.clone()),
            }));
        }
        Ok(())
    }
}

/// The text of `chain` with the other constant, and so long that it fits nowhere.
fn grown_edit(pack: &Pack, file: &str, target: &str) -> Result<String> {
    let text = pack.cudump(&format!("sass --editable {file} -k ^chain$ --arch {target}"))?;
    ensure!(text.matches(CONSTANTS[0]).count() == 1, "the constant is not in the code for sm_{target}");
    Ok(texts::with_nops(&text.replace(CONSTANTS[0], CONSTANTS[1]), 20))
}
