//! A function's control flow as SVG.

mod placement;

use std::collections::BTreeSet;
use std::fmt::{Display, Write};
use std::ops::Range;

use cudump_analysis::JumpKind;
use cudump_core::kernel::{FunctionListing, ListedLine, class_name};
use cudump_core::wording::{count, cut, safe};
use graphlay::{Point, Size};
use placement::{Edge, Placement, place};

/// The look of a drawing, in light and dark.
const STYLE: &str = include_str!("drawing.css");
/// Of the font that the style names, in pixels.
const CHARACTER: f64 = 7.25;
const LINE: f64 = 16.0;
const PADDING: f64 = 8.0;
const MARGIN: f64 = 20.0;
const LONGEST_LINE: usize = 96;

#[derive(Clone, Copy)]
pub struct Extent<'a> {
    /// Makes the drawing a file of its own.
    pub title: Option<&'a str>,
    /// The maximum number of instructions shown in a block.
    pub block_lines: usize,
    pub max_blocks: usize,
}

struct Block {
    lines: Range<usize>,
    /// Each is a list of classes with their text.
    rows: Vec<Vec<(&'static str, String)>>,
}

pub fn draw(listing: &FunctionListing<'_>, detail: Extent<'_>) -> Result<String, String> {
    let ranges = listing
        .graph
        .blocks
        .iter()
        .map(|block| block.instructions.start..block.instructions.end.min(listing.lines.len()));
    let ranges: Vec<_> = ranges.filter(|range| !range.is_empty()).collect();
    if ranges.len() > detail.max_blocks {
        return Err(format!("it has {}, and at most {} are drawn", count(ranges.len(), "block"), detail.max_blocks));
    }
    let blocks: Vec<_> = ranges.into_iter().map(|range| Block::new(listing, range, detail.block_lines)).collect();
    let arrows = arrows(listing, blocks.len());
    let layout = place(&Vec::from_iter(blocks.iter().map(Block::size)), &arrows);
    let mut svg = String::new();
    write_svg(listing, &blocks, &arrows, &layout, detail.title, &mut svg).expect("a string takes any text");
    Ok(svg)
}

fn arrows(listing: &FunctionListing<'_>, count: usize) -> Vec<Edge> {
    let mut arrows = Vec::new();
    for (from, block) in listing.graph.blocks[..count].iter().enumerate() {
        let jump = listing.code.jump_at(block.instructions.end - 1);
        let targets = jump.map_or(&[][..], |jump| &jump.targets).iter().map(|&target| listing.graph.index_of(target));
        let targets: BTreeSet<_> = targets.collect();
        let is_call = jump.is_some_and(|jump| jump.kind == JumpKind::Call);
        let called = targets.iter().filter(|_| is_call).map(|&to| Edge { from, to, kind: "call" });
        let kind = |to: usize| {
            let first = &listing.lines[listing.graph.blocks[to].instructions.start];
            match targets.contains(&to) && !is_call {
                true if to <= from && first.starts_loop => "back",
                true if jump.is_some_and(|jump| jump.is_conditional || jump.targets.len() > 1) => "taken",
                _ => "next",
            }
        };
        arrows.extend(block.successors.iter().filter(|&&to| to < count).map(|&to| Edge { from, to, kind: kind(to) }));
        arrows.extend(called.filter(|arrow| arrow.to < count));
    }
    arrows
}

fn write_svg(
    listing: &FunctionListing<'_>,
    blocks: &[Block],
    arrows: &[Edge],
    layout: &Placement,
    title: Option<&str>,
    svg: &mut String,
) -> std::fmt::Result {
    let (min, max) = (layout.min, layout.max);
    let heading = title.map(|title| shortened(title, 2 * LONGEST_LINE));
    let legend = [("next", "next"), ("taken", "branch taken"), ("back", "loop"), ("call", "call")];
    let legend = legend.into_iter().filter(|(kind, _)| arrows.iter().any(|arrow| arrow.kind == *kind));
    let least_width = heading.as_ref().map_or(0.0, |text| text.chars().count().max(56) as f64 * CHARACTER);
    let (left, top) = (min.x - MARGIN, min.y - MARGIN - if title.is_some() { 3.0 * LINE } else { 0.0 });
    let (width, height) = ((max.x - min.x).max(least_width) + 2.0 * MARGIN, max.y + MARGIN - top);
    let size = format!(r#"width="{width:.0}" height="{height:.0}""#);
    writeln!(
        svg,
        r#"<svg xmlns="http://www.w3.org/2000/svg" class="flow" {size} viewBox="{left:.0} {top:.0} {width:.0} {height:.0}">"#
    )?;
    if let Some(heading) = heading.map(markup) {
        writeln!(svg, "<title>{heading}</title>\n<style>\n{STYLE}</style>")?;
        writeln!(svg, r#"<rect class="page" x="{left:.0}" y="{top:.0}" {size}/>"#)?;
        writeln!(svg, r#"<text class="head" x="{:.0}" y="{:.0}">{heading}</text>"#, min.x, top + MARGIN + 4.0)?;
        let (mut x, y) = (min.x, top + MARGIN + LINE + 4.0);
        for (kind, meaning) in legend {
            write_arrow(&[Point { x, y }, Point { x: x + 24.0, y }], kind, svg)?;
            writeln!(svg, r#"<text class="note" x="{:.0}" y="{:.0}">{meaning}</text>"#, x + 30.0, y + 4.0)?;
            x += 48.0 + meaning.len() as f64 * CHARACTER;
        }
    }
    for (route, arrow) in layout.routes.iter().zip(arrows) {
        write_arrow(route, arrow.kind, svg)?;
    }
    for (block, &Point { x, y }) in blocks.iter().zip(&layout.corners) {
        let (Size { width: w, height: h }, first) = (block.size(), block.lines.start);
        let depth = listing.lines[first].depth.min(3);
        write!(svg, r#"<g class="block depth{depth}" data-line="{first}" transform="translate({x:.0} {y:.0})">"#)?;
        write!(svg, r#"<rect width="{w:.0}" height="{h:.0}" rx="4"/>"#)?;
        for (index, row) in block.rows.iter().enumerate() {
            write!(svg, r#"<text xml:space="preserve" x="{PADDING}" y="{}">"#, PADDING + 12.0 + index as f64 * LINE)?;
            for (class, text) in row.iter().filter(|part| !part.1.is_empty()) {
                write!(svg, r#"<tspan class="{class}">{}</tspan>"#, markup(text))?;
            }
            svg.push_str("</text>");
        }
        svg.push_str("</g>\n");
    }
    writeln!(svg, "</svg>")
}

fn write_arrow(points: &[Point], kind: &str, svg: &mut String) -> std::fmt::Result {
    let [.., before, end] = points else { return Ok(()) };
    let points: Vec<_> = points.iter().map(|point| format!("{:.0},{:.0}", point.x, point.y)).collect();
    let angle = (end.y - before.y).atan2(end.x - before.x).to_degrees();
    write!(svg, r#"<g class="edge {kind}"><polyline points="{}"/>"#, points.join(" "))?;
    writeln!(
        svg,
        r#"<path d="M0 0l-8 -4v8z" transform="translate({:.0} {:.0}) rotate({angle:.0})"/></g>"#,
        end.x, end.y
    )
}

impl Block {
    fn new(listing: &FunctionListing<'_>, range: Range<usize>, most: usize) -> Self {
        let lines = &listing.lines[range.clone()];
        let name = lines[0]
            .label
            .as_deref()
            .map_or_else(|| format!("{:04x}", lines[0].address), |label| shortened(label, LONGEST_LINE));
        let spills = lines.iter().filter(|line| line.spill.is_some()).count();
        let mut rows = vec![vec![
            ("head", name),
            (
                "note",
                if lines.len() > most { format!("  {}", count(lines.len(), "instruction")) } else { String::new() },
            ),
            ("note", if lines[0].starts_loop { format!("  loop, depth {}", lines[0].depth) } else { String::new() }),
            ("spill", if spills > 0 { format!("  {}", count(spills, "spill")) } else { String::new() }),
        ]];
        // Without instructions a block can be narrow.
        if most == 0 {
            let parts = rows.remove(0).into_iter().filter(|part| !part.1.is_empty());
            rows.extend(parts.map(|(class, text)| vec![(class, shortened(text.trim_start(), LONGEST_LINE / 4))]));
        }
        // The end of a block tells where it leads.
        let (start, end) = if lines.len() > most { (most / 2, most - most / 2) } else { (lines.len(), 0) };
        rows.extend(lines[..start].iter().map(row));
        rows.extend((start > 0 && end > 0).then(|| vec![("note", format!("      … {} more", lines.len() - most))]));
        rows.extend(lines[lines.len() - end..].iter().map(row));
        Self { lines: range, rows }
    }

    fn size(&self) -> Size {
        let width = |row: &Vec<(_, String)>| {
            row.iter().map(|part| unicode_width::UnicodeWidthStr::width(&*part.1)).sum::<usize>()
        };
        let columns = self.rows.iter().map(width).max().unwrap_or(0);
        Size::new((columns as f64 * CHARACTER + 2.0 * PADDING).ceil(), self.rows.len() as f64 * LINE + 2.0 * PADDING)
    }
}

fn row(line: &ListedLine) -> Vec<(&'static str, String)> {
    let operation = shortened(&line.operation, LONGEST_LINE);
    let (mnemonic, operands) = operation.split_at_checked(line.head_and_operands().0.len()).unwrap_or((&operation, ""));
    let note =
        if line.note.is_empty() { String::new() } else { format!("  {}", shortened(&line.note, LONGEST_LINE / 3)) };
    vec![
        ("note", format!("{:04x}  ", line.address)),
        ("", if line.guard.is_empty() { String::new() } else { format!("{} ", line.guard) }),
        (line.class.map_or("spill", class_name), mnemonic.into()),
        ("", operands.into()),
        (if line.spill.is_some() { "spill" } else { "note" }, note),
    ]
}

fn shortened(text: &str, most: usize) -> String {
    cut(&safe(text), most)
}

/// For text from a file between the tags of HTML or SVG.
fn markup(text: impl Display) -> String {
    html_escape::encode_text(&safe(text)).into()
}
