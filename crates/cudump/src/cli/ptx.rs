//! `cudump ptx`: the PTX of some kernels, in colour.

use cudump_core::inputs::{Image, ptx_functions};
use cudump_core::kernel::Site;
use cudump_core::kernel::search::{Search, Wanted};
use cudump_core::outcome::Outcome;
use cudump_core::style::{BOLD, DIM};

use super::shared::{InputArguments, KernelArguments};
use super::ui::Ui;
use crate::terminal::Screen;

const MAX_INDENT: usize = 4;

/// Show PTX, whole or of some kernels
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cudump ptx libkernels.so -k softmax --arch 90")]
pub struct Arguments {
    #[command(flatten)]
    inputs: InputArguments,
    #[command(flatten)]
    kernels: KernelArguments,
}

pub fn run(arguments: Arguments, ui: &mut Ui) -> Outcome {
    let (progress, screen) = (ui.progress.clone(), ui.screen);
    let (inputs, query) = (arguments.inputs.inputs(), arguments.kernels.query());
    let search = Search::new(&query, Wanted::Ptx, &progress);
    let is_whole = arguments.kernels.patterns.is_empty();
    let prepare = |site: &Site, image: &Image<'_>| {
        let ptx = image.unpack().map_err(|error| search.fail(site.in_file(error))).ok()?;
        let mut text = String::new();
        if is_whole {
            write(&site.target, site, &ptx, screen, &mut text);
        } else {
            for function in ptx_functions(&ptx) {
                let Some(name) = search.name(function.name) else { continue };
                write(&format!("{}  {}", name.title(None), site.target), site, &ptx[function.span], screen, &mut text);
            }
        }
        Some(text)
    };
    ui.stream(|out| search.each_image(&inputs, prepare, |text| out.write_all(text.as_bytes())))?;
    search.finish().iter().for_each(|error| ui.error(error));
    Ok(())
}

/// The heading is a comment, so that a whole text still compiles.
fn write(title: &str, site: &Site, ptx: &[u8], screen: Screen, out: &mut String) {
    *out += &format!("{}  {}\n", screen.paint(BOLD, format_args!("// {title}")), screen.paint(DIM, site));
    let mut depth = 0_usize;
    for line in encoding_rs::UTF_8.decode(ptx).0.trim_start_matches(['\r', '\n']).trim_end().lines() {
        // Fatbins keep PTX without its indentation.
        let (line, code) = (line.trim(), line.split("//").next().unwrap_or_default().trim());
        let before = depth;
        depth = (depth + code.matches(['{', '(']).count()).saturating_sub(code.matches(['}', ')']).count());
        let levels = if line.is_empty() || code.ends_with(':') { 0 } else { before.min(depth).min(MAX_INDENT) };
        out.extend(std::iter::repeat_n('\t', levels));
        screen.markup.push_ptx(line, out);
        out.push('\n');
    }
    out.push('\n');
}
