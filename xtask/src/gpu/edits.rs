//! Kernels whose code has moved, that have cudump's control codes, that were written from scratch, or that have hazards.

use std::fs;

use anyhow::{Result, ensure};
use cudump_binary::{Abi, Cubin};

use super::compiler::{CONSTANTS, Compiler, Kernels};
use super::pack::{ANY_LATER_DRIVER, Case, Expectation, Group, Launch, Pack};
use super::texts;

const KERNELS: [&str; 7] = ["chain", "arithmetic", "diverging_loop", "calls", "jump_table", "cooperation", "mirror"];

pub fn add(pack: &mut Pack, compiler: &Compiler, sm: u32) -> Result<()> {
    let (major, compiled) = (compiler.major, compiler.cubin(pack, Kernels::Original, &sm.to_string())?);
    let case = |group, name: &str, expectation, file: &str, kernel| Case {
        sm,
        drivers: compiler.first_driver()..=ANY_LATER_DRIVER,
        group,
        name: format!("{name} of CUDA {major}"),
        expectation,
        subject: Launch::new(file, kernel),
        baseline: Some(Launch::new(&compiled, kernel)),
    };
    let text = pack.cudump(&format!("sass --editable {compiled}"))?;
    for (group, edit) in
        [(Group::Moved, texts::with_nops(&text, 1)), (Group::ControlCodes, texts::without_control_codes(&text))]
    {
        let file = format!("{group}-{compiled}");
        pack.cudump_with_text(&format!("asm -o {file}"), &edit)?;
        ensure!(fs::read(pack.folder.join(&file))? != fs::read(pack.folder.join(&compiled))?, "{file} is no edit");
        pack.cases.extend(KERNELS.map(|kernel| case(group, kernel, Expectation::Same, &file, kernel)));
    }

    let chain = pack.cudump(&format!("sass --editable {compiled} -k ^chain$"))?;
    let hazards = [
        ("missing wait", texts::without_wait(&chain)),
        ("short stalls", texts::with_short_stalls(&chain, CONSTANTS[0])),
    ];
    for (name, edit) in hazards {
        let file = format!("{}-{compiled}", name.replace(' ', "-"));
        pack.cudump_with_text(&format!("patch --allow-hazards -o {file} {compiled}"), &edit)?;
        let is_refused = pack.cudump_with_text(&format!("patch --dry-run {compiled}"), &edit).is_err();
        ensure!(is_refused, "cudump finds no hazard in {file}");
        pack.cases.push(case(Group::Hazards, name, Expectation::Harm, &file, "chain"));
    }

    let file = format!("scratch-sm_{sm}.cubin");
    pack.cudump_with_text(&format!("asm -o {file}"), &texts::from_scratch(sm))?;
    let needs_cuda_13 = sm < 100 && Cubin::parse(fs::read(pack.folder.join(&file))?)?.abi() == Abi::New;
    if major >= 13 || !needs_cuda_13 {
        let from_scratch =
            case(Group::FromScratch, "shared memory and a barrier, against mirror", Expectation::Same, &file, "mirror");
        pack.cases.push(Case { subject: Launch::new(&file, "scratch"), ..from_scratch });
    }
    Ok(())
}
