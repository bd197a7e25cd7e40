//! Which registers nvdisasm's table of life ranges marks as read or written by each instruction.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

const COLUMNS: [(&str, &str); 5] = [("GPR", "R"), ("PRED", "P"), ("UGPR", "UR"), ("UPRED", "UP"), ("CC", "CC")];

/// (whether it is written, register class, number)
pub type Mark = (bool, &'static str, u8);

/// By function and address. Code that cannot be reached may be missing.
pub type Marks = BTreeMap<String, BTreeMap<u64, BTreeSet<Mark>>>;

/// Nothing if nvdisasm refuses the cubin.
pub fn of_cubin(nvdisasm: &Path, image: &[u8]) -> Result<Option<Marks>> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(image)?;
    let output = Command::new(nvdisasm).args(["-c", "-novliw", "-lrm", "narrow"]).arg(file.path()).output()?;
    Ok(output.status.success().then(|| parse(&String::from_utf8_lossy(&output.stdout))))
}

pub fn class_named(name: &str) -> Option<&'static str> {
    COLUMNS.iter().map(|&(_, class)| class).find(|&class| class == name)
}

fn parse(listing: &str) -> Marks {
    let mut all = Marks::new();
    let mut function = "";
    // For each cell of a row, its class and where register 0 is.
    let mut columns: Vec<(&str, usize)> = Vec::new();
    for line in listing.lines() {
        if let Some(section) = line.trim_start().strip_prefix(".section\t.text.") {
            function = section.split(',').next().unwrap_or(section);
        }
        let Some((text, row)) = line.rsplit_once("// |") else { continue };
        let cells = row.split('|');
        let class = |cell: &str| COLUMNS.iter().find(|(title, _)| *title == cell.trim()).map(|&(_, class)| (class, 0));
        let address =
            text.trim_start().strip_prefix("/*").and_then(|text| u64::from_str_radix(text.split_once('*')?.0, 16).ok());
        if let Some(address) = address {
            let marks = all.entry(function.to_owned()).or_default().entry(address).or_default();
            for (cell, &(class, start)) in cells.zip(&columns) {
                for (mark, number) in cell.bytes().skip(start).zip(0..=u8::MAX) {
                    // Only one of the two condition-code columns is ever used.
                    let number = if class == "CC" { 0 } else { number };
                    marks.extend(matches!(mark, b'v' | b'x').then_some((false, class, number)));
                    marks.extend(matches!(mark, b'^' | b'x').then_some((true, class, number)));
                }
            }
        } else if row.contains('#') {
            columns.iter_mut().zip(cells).for_each(|(column, cell)| column.1 = cell.find('#').map_or(0, |at| at + 2));
        } else if cells.clone().any(|cell| class(cell).is_some()) {
            columns = cells.filter_map(class).collect();
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_are_read_by_column() {
        let listing = "\t.section\t.text.k,\"ax\",@progbits
                                      // |    GPR   | PRED  |
                                      // |  # 01234 | # 01  |
        /*0010*/  @P1 FADD R1, |R1|, R3 ;  // |  3 :x v  | 1  v  |";
        let expected = [(false, "P", 1), (false, "R", 1), (false, "R", 3), (true, "R", 1)];
        assert_eq!(parse(listing)["k"][&0x10], expected.into());
    }
}
