//! Rebuilds the sample fatbin and the tests' cubins, and NVIDIA's listings of them that the tests compare with.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::toolkit;
use crate::workspace::workspace_root;

const TARGETS: [&str; 3] =
    ["arch=compute_80,code=[sm_80,compute_80]", "arch=compute_90a,code=sm_90a", "arch=compute_120,code=sm_120"];
const LISTING: &str = "crates/cudump/tests/cli/kernels.listing";
const TESTS: &str = "crates/cudump/tests/cli";

pub fn run() -> Result<()> {
    // Relative names keep this machine's paths out of both files.
    let samples = workspace_root().join("samples");
    let mut nvcc = Command::new(toolkit::tool("nvcc")?);
    nvcc.args(TARGETS.iter().flat_map(|target| ["-gencode", target]));
    nvcc.args(["-fatbin", "-Xfatbin=-compress-all", "kernels.cu", "-o", "kernels.fatbin"]).current_dir(&samples);
    ensure!(nvcc.status().context("cannot run nvcc")?.success(), "nvcc failed");

    let mut cuobjdump = toolkit::cuobjdump()?;
    let listing = cuobjdump.args(["-res-usage", "-sass", "-ptx", "kernels.fatbin"]).current_dir(&samples).output()?;
    ensure!(listing.status.success(), "cuobjdump failed: {}", String::from_utf8_lossy(&listing.stderr));
    fs::write(workspace_root().join(LISTING), listing.stdout)?;
    println!("wrote samples/kernels.fatbin and {LISTING}");
    sections()?;
    stubs()?;
    tile()?;
    flow()?;
    figures()?;
    faults()?;
    advice()?;
    tuning()
}

/// A small cubin with many kinds of section.
fn sections() -> Result<()> {
    let tests = workspace_root().join(TESTS);
    let mut ptxas = Command::new(toolkit::tool("ptxas")?);
    ptxas.args(["-arch", "sm_75", "-g", "-c", "sections.ptx", "-o", "sections.cubin"]).current_dir(&tests);
    ensure!(ptxas.status().context("cannot run ptxas")?.success(), "ptxas failed");

    let listing = toolkit::cuobjdump()?.args(["-elf", "-symbols", "sections.cubin"]).current_dir(&tests).output()?;
    ensure!(listing.status.success(), "cuobjdump failed: {}", String::from_utf8_lossy(&listing.stderr));
    fs::write(tests.join("sections.listing"), listing.stdout)?;
    println!("wrote sections.cubin and sections.listing in {TESTS}");
    Ok(())
}

/// Kernels that are stubs before sm_80.
fn stubs() -> Result<()> {
    let mut nvcc = Command::new(toolkit::tool("nvcc")?);
    nvcc.args(["-gencode", "arch=compute_75,code=[sm_75,compute_75]", "-gencode", "arch=compute_80,code=sm_80"]);
    nvcc.args(["-fatbin", "-Xfatbin=-compress-all", "stubs.cu", "-o", "stubs.fatbin"]);
    nvcc.current_dir(workspace_root().join(TESTS).join("shipping"));
    ensure!(nvcc.status().context("cannot run nvcc")?.success(), "nvcc failed");
    println!("wrote stubs.fatbin in {TESTS}/shipping");
    Ok(())
}

/// A tile kernel for a GPU without `a` code, one whose entry's header does not tell it, and one whose does.
fn tile() -> Result<()> {
    let mut nvcc = Command::new(toolkit::tool("nvcc")?);
    nvcc.args([80, 90, 120].map(|sm| format!("-gencode=arch=compute_{sm},code=sm_{sm}")));
    nvcc.args(["-std=c++20", "--enable-tile", "-Xfatbin=-compress-all", "-tilefatbin", "tile.cu", "-o", "tile.fatbin"]);
    ensure!(
        nvcc.current_dir(workspace_root().join(TESTS)).status().context("cannot run nvcc")?.success(),
        "nvcc failed"
    );
    println!("wrote tile.fatbin in {TESTS}");
    Ok(())
}

/// Two kernels for several GPUs, each with a transcript of nvdisasm. Those before sm_75 need the older releases.
fn flow() -> Result<()> {
    let folder = workspace_root().join(TESTS).join("nvdisasm");
    let views = ["-c -gi -gp", "-c -hex -sf", "-c -lrm narrow", "-bbcfg -poff", "-json"];
    let builds: [(&str, &str, u32, &str, &[&str]); 9] = [
        ("flow.ptx", "linked", 90, "-lineinfo", &[&views[..], &["-raw -sort", "-c -lrm count", "-cfg"]].concat()),
        ("flow.ptx", "relocatable", 80, "-c", &["", "-plr", "-json"]),
        ("flow.ptx", "maxwell", 52, "-lineinfo", &[&views[..], &["-c -ndf -novliw"]].concat()),
        ("flow.ptx", "pascal", 61, "-c -lineinfo", &["-c -gp", "-c -lrm count", "-cfg"]),
        ("flow.ptx", "kepler", 35, "-w", &[]),
        ("habits.ptx", "unplaced", 80, "-c -lineinfo", &["", "-c -gi", "-c -gi -gp"]),
        ("habits.ptx", "pairs", 52, "-lineinfo", &["-c -gi", "-c -plr", "-c -lrm count"]),
        ("symbols.ptx", "symbols-maxwell", 52, "-c", &["-c", "-c -hex", "-c -plr"]),
        ("symbols.ptx", "symbols-ampere", 80, "-c", &["-c", "-c -hex", "-json"]),
    ];
    for (source, name, sm, options, views) in builds {
        let (nvdisasm, cubin) = (toolkit::nvdisasm_for(sm)?, format!("{name}.cubin"));
        let mut ptxas = Command::new(toolkit::ptxas_for(sm)?);
        ptxas.args(options.split(' ')).args(["-arch", &format!("sm_{sm}"), source, "-o", &cubin]).current_dir(&folder);
        ensure!(ptxas.status().context("cannot run ptxas")?.success(), "ptxas failed");
        let mut transcript = Vec::new();
        for view in views {
            let run =
                Command::new(&nvdisasm).args(view.split_whitespace()).arg(&cubin).current_dir(&folder).output()?;
            ensure!(run.status.success(), "nvdisasm failed: {}", String::from_utf8_lossy(&run.stderr));
            transcript.extend([format!("\n$ nvdisasm {view}\n").into_bytes(), run.stdout].concat());
        }
        if !transcript.is_empty() {
            fs::write(folder.join(format!("{name}.listing")), transcript)?;
        }
    }
    println!("wrote the cubins and listings in {TESTS}/nvdisasm");
    Ok(())
}

/// Kernels whose figures are easy to get wrong, with what `ptxas -v` says of them.
fn figures() -> Result<()> {
    let folder = workspace_root().join(TESTS).join("tuning");
    let builds: [(&str, &str, &[&str]); 3] = [
        ("memory", "memory.cu", &["-arch=sm_90"]),
        ("memory-unlinked", "memory.cu", &["-arch=sm_80", "-rdc=true"]),
        ("registers", "registers.cu", &["-arch=sm_90a"]),
    ];
    for (name, source, options) in builds {
        let mut nvcc = Command::new(toolkit::tool("nvcc")?);
        nvcc.args(options).args(["-cubin", "-Xptxas=-v", source, "-o", &format!("{name}.cubin")]);
        let run = nvcc.current_dir(&folder).output().context("cannot run nvcc")?;
        let report = String::from_utf8(run.stderr)?;
        ensure!(run.status.success(), "nvcc failed: {report}");
        if name == "registers" {
            let lines: Vec<_> = report.lines().filter(|line| !line.contains("Compile time")).collect();
            fs::write(folder.join("registers.listing"), lines.join("\n") + "\n")?;
        }
    }
    // From PTX, because the debugging information of a source file names this machine's folders.
    let ptx = workspace_root().join("target/memory.ptx");
    fs::write(&ptx, toolkit::portable_ptx(&folder.join("memory.cu"), &[])?)?;
    let mut ptxas = Command::new(toolkit::tool("ptxas")?);
    ptxas.args(["-w", "-g", "-arch", "sm_90", "-o", "memory-debug.cubin"]).arg(ptx).current_dir(&folder);
    ensure!(ptxas.status().context("cannot run ptxas")?.success(), "ptxas failed");
    println!("wrote the cubins of memory.cu and registers.cu in {TESTS}/tuning");
    Ok(())
}

/// Kernels with faults for `check`, in one fatbin. Packing sm_52 takes the tools of 12.9.
fn faults() -> Result<()> {
    let (tests, folder) = (workspace_root().join("crates/cudump-threads/tests/kernels"), tempfile::tempdir()?);
    let (names, mut all) = (regex::Regex::new(r#"(?m)^(\s*\.file\s+\d+ ")[^"]*/"#)?, Vec::new());
    for (source, first_sm, level) in [("faults.cu", 52, 3), ("launches.cu", 52, 3), ("unoptimized.cu", 80, 0)] {
        let mut pack = Command::new(toolkit::ptxas_for(52)?.with_file_name("fatbinary"));
        for sm in [52, 70, 80, 90, 120].into_iter().filter(|&sm| sm >= first_sm) {
            let options = ["-w", "-lineinfo", if sm >= 80 { "-DHAS_ASYNC_COPIES" } else { "-UHAS_ASYNC_COPIES" }];
            let ptx = toolkit::portable_ptx(&tests.join(source), &options)?;
            let ptx = names.replace_all(&ptx, "$1").replace(".target sm_35", &format!(".target sm_{}", sm.min(80)));
            fs::write(folder.path().join("k.ptx"), ptx)?;
            let mut ptxas = Command::new(toolkit::ptxas_for(sm)?);
            ptxas.args(["-w", &format!("-O{level}"), &format!("-arch=sm_{sm}"), "k.ptx", "-o", &format!("{sm}.cubin")]);
            toolkit::succeed(ptxas.args((sm == 90).then_some("-lineinfo")).current_dir(&folder))?;
            pack.arg(format!("--image3=kind=elf,sm={sm},file={sm}.cubin"));
        }
        toolkit::succeed(
            pack.args(["--compress-all", "--compress-mode=size", "--create=k.fatbin"]).current_dir(&folder),
        )?;
        all.extend(fs::read(folder.path().join("k.fatbin"))?);
    }
    fs::write(tests.join("kernels.fatbin"), all)?;
    println!("wrote kernels.fatbin in {}", tests.display());
    Ok(())
}

/// Each build is made in a folder of its own, from a source with perhaps some edits.
fn tuning() -> Result<()> {
    let (samples, tests) = (workspace_root().join("samples"), workspace_root().join(TESTS).join("tuning"));
    let (spill, shapes, calls) = (samples.join("spill.cu"), tests.join("shapes.cu"), tests.join("calls.cu"));
    let call_edits = [("*out = 1;", r#"printf("new %f", 1.0);"#), ("(512)", "(128)"), ("careful", "look out")];
    let interface = tests.join("interface.cu");
    let interface_edits = [
        ("chosen = &first", "chosen = &second"),
        ("&pair[0]", "&pair[1]"),
        ("hello", "jello"),
        ("{twice, next}", "{next, twice}"),
        ("[100]", "[200]"),
        ("int unused", "long unused"),
    ];
    let builds: [(_, _, _, &[_]); 11] = [
        (&spill, "spill", 90, &[]),
        (&spill, "spill-fixed", 90, &[("(1024, 2)", "(256)")]),
        (&shapes, "shapes", 90, &[]),
        (&shapes, "shapes-moved", 90, &[]),
        (&shapes, "shapes-edited", 90, &[("out[0] = table[count & 7];", "out[0] = table[count & 7] + 2;")]),
        (&shapes, "shapes-kepler", 35, &[]),
        (&calls, "calls", 90, &[]),
        (&calls, "calls-edited", 90, &call_edits),
        (&calls, "calls-unlinked", 90, &[]),
        (&interface, "interface", 90, &[]),
        (&interface, "interface-edited", 90, &interface_edits),
    ];
    let mut figures = String::new();
    for (source, name, sm, edits) in builds {
        let text = fs::read_to_string(source)?;
        let text = edits.iter().fold(text, |text, (old, new)| text.replace(old, new));
        let folder = workspace_root().join("target/sample").join(name);
        fs::create_dir_all(&folder)?;
        let file = source.file_name().context("a source has a name")?;
        fs::write(folder.join(file), text)?;
        let report = with_lines(
            &folder.join(file),
            &sm.to_string(),
            name.ends_with("unlinked"),
            &source.with_file_name(format!("{name}.cubin")),
        )?;
        let lines = report.lines().filter(|line| !line.contains("Compile time"));
        figures.extend([format!("$ {name}\n")].into_iter().chain(lines.map(|line| format!("{line}\n"))));
    }
    fs::write(tests.join("ptxas.listing"), figures)?;
    println!("wrote the cubins of samples/spill.cu, and those in {TESTS}/tuning");
    Ok(())
}

/// The samples of `advise` and `check`, and kernels with planted problems.
fn advice() -> Result<()> {
    let (samples, tests) = (workspace_root().join("samples"), workspace_root().join(TESTS).join("advise"));
    let folder = workspace_root().join("target/sample");
    fs::create_dir_all(&folder)?;
    let builds =
        [(&samples, "matmul", "80"), (&samples, "race", "80"), (&tests, "planted", "90"), (&tests, "roles", "90a")];
    for (home, name, target) in builds {
        let source = folder.join(format!("{name}.cu"));
        fs::copy(home.join(format!("{name}.cu")), &source)?;
        with_lines(&source, target, false, &home.join(format!("{name}.cubin")))?;
    }
    println!("wrote samples/matmul.cubin, samples/race.cubin, and the cubins in {TESTS}/advise");
    Ok(())
}

/// Returns what `ptxas -v` says. It goes through PTX, to keep this machine's folders out of the line information.
fn with_lines(source: &Path, target: &str, is_relocatable: bool, cubin: &Path) -> Result<String> {
    let ptx = toolkit::portable_ptx(source, &["-lineinfo", &format!("-rdc={is_relocatable}")])?;
    let names = regex::Regex::new(r#"(?m)^(\s*\.file\s+\d+ ")[^"]*/"#)?;
    let path = source.with_extension("ptx");
    let sm = target.trim_end_matches('a').parse()?;
    let version = if target.ends_with('a') { "8.0" } else { "7.8" };
    let header = format!(".version {version}\n.target sm_{target}");
    fs::write(&path, names.replace_all(&ptx, "$1").replace(".version 7.8\n.target sm_35", &header))?;
    let mut ptxas = Command::new(toolkit::ptxas_for(sm)?);
    ptxas.args(is_relocatable.then_some("-c"));
    let run =
        ptxas.args(["-v", "-lineinfo", "-arch", &format!("sm_{target}")]).arg(path).arg("-o").arg(cubin).output()?;
    let report = String::from_utf8(run.stderr)?;
    ensure!(run.status.success(), "ptxas failed: {report}");
    Ok(report)
}
