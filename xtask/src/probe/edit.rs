//! Puts findings into the text of a description, and leaves every other character of it as it is.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use cudump_spec::{Architecture, Description, Form, FormSource};
use regex::Regex;

use super::spell::Speller;
use super::target::Target;

/// Where drafts go when no file has their mnemonic yet.
const UNSORTED: &str = "unsorted.isa";

/// The text of each `.isa` file, by name.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Files(pub BTreeMap<String, String>);

#[derive(Default)]
pub struct Changes {
    /// Indices of forms that gain the architecture, and of those that lose it.
    pub adopted: Vec<usize>,
    pub withdrawn: Vec<usize>,
    pub drafted: Vec<Form>,
}

impl Files {
    pub fn read(folder: &Path) -> Result<Self> {
        Ok(Self(Description::read_files(folder).with_context(|| folder.display().to_string())?))
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        for (name, text) in &self.0 {
            if fs::read_to_string(folder.join(name)).ok().as_ref() != Some(text) {
                fs::write(folder.join(name), text)?;
            }
        }
        Ok(())
    }

    pub fn description(&self) -> Result<Description> {
        Ok(Description::parse(&self.0)?)
    }

    pub fn changed(&self, target: &Target, changes: &Changes) -> Result<Self> {
        let description = self.description()?;
        // Each line is a cell that can be rewritten or added to, so that line numbers hold to the end.
        let split = |text: &String| text.split_inclusive('\n').map(str::to_owned).collect();
        let mut lines: BTreeMap<&str, Vec<String>> = self.0.iter().map(|(name, text)| (name.as_str(), split(text))).collect();
        let on_clause = Regex::new(r"\bon(?:[ \t]+sm\S+)+")?;
        for (indices, gains) in [(&changes.adopted, true), (&changes.withdrawn, false)] {
            for source in indices.iter().map(|&index| &description.forms[index]) {
                let mut on: Vec<Architecture> = source.architectures.clone();
                on.retain(|&architecture| architecture != target.architecture);
                on.extend(gains.then_some(target.architecture));
                let clause = format!("on {}", description.spell_ranges(&on));
                let block = block_mut(&mut lines, source);
                if on.is_empty() {
                    block.fill(String::new());
                } else if let Some(line) = block[1..].iter_mut().find(|line| on_clause.is_match(line)) {
                    *line = on_clause.replace(line, clause.as_str()).into_owned();
                }
            }
        }

        let mut speller = Speller::new(&description, target)?;
        let mut appended: BTreeMap<&str, String> = BTreeMap::new();
        for form in &changes.drafted {
            let text = speller.form(form);
            let opcode = target.opcode.get(form.pattern.value);
            let namesakes = description.forms.iter().filter(|source| source.mnemonic() == form.mnemonic);
            match namesakes.max_by_key(|source| source.opcode == opcode).and_then(|s| block_mut(&mut lines, s).last_mut()) {
                Some(line) => append(line, &text),
                None => append(appended.entry(UNSORTED).or_default(), &text),
            }
        }
        appended.extend([("tables.isa", speller.new_tables), ("operands.isa", speller.new_parts)]);

        let mut files = Self(lines.into_iter().map(|(name, lines)| (name.to_owned(), lines.concat())).collect());
        for (name, text) in appended.into_iter().filter(|(_, text)| !text.is_empty()) {
            append(files.0.entry(name.into()).or_default(), &text);
        }
        Ok(files)
    }
}

fn block_mut<'a>(lines: &'a mut BTreeMap<&str, Vec<String>>, source: &FormSource) -> &'a mut [String] {
    let file = lines.get_mut(&*source.location.file).expect("the form was read from these files");
    &mut file[source.location.line - 1..source.last_line]
}

fn append(text: &mut String, more: &str) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.push_str(more);
}
