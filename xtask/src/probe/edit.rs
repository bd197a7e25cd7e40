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

/// The text of each `.isa` file of a family, by a name such as `volta/float.isa`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Files(pub BTreeMap<String, String>);

#[derive(Default)]
pub struct Changes {
    /// Indices of forms that gain the architecture, and of those that lose it.
    pub adopted: Vec<usize>,
    pub withdrawn: Vec<usize>,
    pub drafted: Vec<Form>,
    /// Indices of forms that had no reads or writes, and the forms with them.
    pub understood: Vec<(usize, Form)>,
}

impl Files {
    pub fn read(folder: &Path) -> Result<Self> {
        Ok(Self(Description::read_files(folder).with_context(|| folder.display().to_string())?))
    }

    /// `root` is the folder of all families.
    pub fn write(&self, root: &Path) -> Result<()> {
        for (name, text) in &self.0 {
            let path = root.join(name);
            if fs::read_to_string(&path).ok().as_ref() != Some(text) {
                fs::create_dir_all(path.parent().unwrap_or(root))?;
                fs::write(path, text)?;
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
        let mut lines: BTreeMap<&str, Vec<String>> =
            self.0.iter().map(|(name, text)| (name.as_str(), split(text))).collect();
        let on_clause = Regex::new(r"\bon(?:[ \t]+sm\S+)+")?;
        for (indices, gains) in [(&changes.adopted, true), (&changes.withdrawn, false)] {
            for source in indices.iter().map(|&index| &description.forms[index]) {
                let mut on: Vec<Architecture> = source.architectures.clone();
                on.retain(|&architecture| architecture != target.architecture);
                on.extend(gains.then_some(target.architecture));
                let clause = format!("on {}", description.family.spell_ranges(&on));
                let block = block_mut(&mut lines, source);
                if on.is_empty() {
                    block.fill(String::new());
                } else if let Some(line) = block[1..].iter_mut().find(|line| on_clause.is_match(line)) {
                    *line = on_clause.replace(line, clause.as_str()).into_owned();
                }
            }
        }

        let mut speller = Speller::new(&description, target)?;
        for (index, form) in &changes.understood {
            block_mut(&mut lines, &description.forms[*index])
                .last_mut()
                .into_iter()
                .for_each(|line| append(line, &speller.accesses(form)));
        }
        let mut appended: BTreeMap<&str, String> = BTreeMap::new();
        for form in &changes.drafted {
            let text = speller.form(form);
            let namesakes = description.forms.iter().filter(|source| source.mnemonic() == form.mnemonic);
            match namesakes
                .max_by_key(|source| source.opcode.and(form.pattern).is_some())
                .and_then(|s| block_mut(&mut lines, s).last_mut())
            {
                Some(line) => append(line, &text),
                None => append(appended.entry(UNSORTED).or_default(), &text),
            }
        }
        appended.extend([("tables.isa", speller.new_tables), ("operands.isa", speller.new_parts)]);

        let mut files = Self(lines.into_iter().map(|(name, lines)| (name.to_owned(), lines.concat())).collect());
        let family = self.0.keys().find_map(|name| name.split_once('/')).context("the family has no files")?.0;
        for (name, text) in appended.into_iter().filter(|(_, text)| !text.is_empty()) {
            append(files.0.entry(format!("{family}/{name}")).or_default(), &text);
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
