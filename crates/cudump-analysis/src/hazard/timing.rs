//! How many cycles must lie between two instructions. `catalog/timing_cycles.txt` explains the figures.

use std::fmt;
use std::sync::OnceLock;

use cudump_sass::{InstructionSet, TIMING_CLASSES, TIMING_CYCLES};

use super::classes::{Classes, architectures};
use super::port::{Cause, ClassId, Port, Storage};

/// What one control code can hold. Code that is built for debugging relies on it for all but matrix instructions.
pub const LONGEST_STALL: u8 = 15;

/// What is known of one architecture.
pub struct Timing {
    pub classes: Classes,
    /// By [`index_of`] the cause.
    rows: Vec<Row>,
}

/// The cycles from one instruction's issue to another's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cycles {
    /// Fewer are a hazard.
    pub least: u8,
    /// With fewer, nothing shows that there is none.
    pub proved: u8,
    /// What the scheduler leaves.
    pub safe: u8,
}

#[derive(Clone, Default)]
struct Row {
    /// For the ports that have no list.
    otherwise: Cycles,
    /// Each with a figure for every class.
    ports: Vec<(Port, Vec<Cycles>)>,
    most: Cycles,
}

impl Timing {
    /// `None` before sm_50, and for an architecture that has not been measured.
    pub fn of(set: &InstructionSet) -> Option<&'static Self> {
        static ALL: OnceLock<Vec<(u32, OnceLock<Option<Timing>>)>> = OnceLock::new();
        let all = ALL.get_or_init(|| InstructionSet::all().map(|set| (set.sm(), OnceLock::new())).collect());
        let (sm, timing) = all.iter().find(|(sm, _)| *sm == set.sm())?;
        let parse = || Self::parse(TIMING_CLASSES, TIMING_CYCLES, *sm).expect("a test has read these files");
        timing.get_or_init(parse).as_ref()
    }

    /// `None` if no section is for the architecture. An error is the text that cannot be read.
    pub fn parse(classes: &str, cycles: &str, sm: u32) -> Result<Option<Self>, String> {
        let is_wanted =
            |head: &str| head.split(' ').any(|word| architectures(word).is_some_and(|all| all.contains(&sm)));
        let mut sections = cycles.split("\n[").skip(1).filter_map(|section| section.split_once("]\n"));
        let Some((_, lines)) = sections.find(|(head, _)| is_wanted(head)) else { return Ok(None) };
        let classes = Classes::parse(classes, sm)?;
        let mut rows = vec![Row::default(); classes.all.len() * Port::ALL.len() * Storage::ALL.len()];
        for (index, row) in rows.iter_mut().enumerate() {
            let is_result = Port::ALL[index / Storage::ALL.len() % Port::ALL.len()].writes();
            row.otherwise = Cycles { least: 0, proved: if is_result { LONGEST_STALL } else { 0 }, safe: LONGEST_STALL };
        }
        let mut timing = Self { classes, rows };
        lines.lines().filter(|line| !line.is_empty()).try_for_each(|line| timing.read_line(line).ok_or(line))?;
        for row in &mut timing.rows {
            row.most = row.ports.iter().flat_map(|port| &port.1).fold(row.otherwise, |most, cycles| most.most(*cycles));
        }
        Ok(Some(timing))
    }

    #[inline]
    pub fn between(&self, cause: Cause, class: ClassId, port: Port) -> Cycles {
        let row = &self.rows[index_of(cause)];
        row.ports.iter().find(|own| own.0 == port).map_or(row.otherwise, |own| own.1[usize::from(class)])
    }

    /// What the compiler gives an instruction of this class, whatever follows it.
    pub fn least_stall(&self, class: ClassId) -> u8 {
        self.between(Cause { class, port: Port::Issue, storage: Storage::None }, class, Port::Leave).safe
    }

    /// The most that any later instruction needs.
    #[inline]
    pub fn most_after(&self, cause: Cause) -> Cycles {
        self.rows[index_of(cause)].most
    }

    /// From `alu write R read 4/6/15 4:alu,select 5:float`. A section may name classes that this architecture lacks.
    fn read_line(&mut self, line: &str) -> Option<()> {
        let port_named = |name: &str| Port::ALL.into_iter().find(|port| port.name() == name);
        let mut words = line.split(' ');
        let [class, port, storage, second, usual] = std::array::from_fn(|_| words.next().unwrap_or_default());
        let storage = Storage::ALL.into_iter().find(|known| known.name() == storage)?;
        let (port, usual) = (port_named(port)?, Cycles::parse(usual)?);
        let mut figures = vec![usual; self.classes.all.len()];
        for word in words {
            let (cycles, names) = word.split_once(':')?;
            let cycles = Cycles::parse(cycles)?;
            names
                .split(',')
                .filter_map(|name| self.classes.named(name))
                .for_each(|id| figures[usize::from(id)] = cycles);
        }
        let named = (0..self.classes.all.len()).filter(|&id| class == "*" || self.classes.all[id].name == class);
        for id in named {
            let row = &mut self.rows[index_of(Cause { class: id as ClassId, port, storage })];
            if second == "*" {
                row.otherwise = usual;
                continue;
            }
            let second = port_named(second)?;
            if row.ports.iter().all(|own| own.0 != second) {
                row.ports.push((second, vec![if class == "*" { row.otherwise } else { usual }; figures.len()]));
            }
            let own = row.ports.iter_mut().find(|own| own.0 == second)?;
            own.1
                .iter_mut()
                .zip(&figures)
                .for_each(|(own, &new)| *own = if class == "*" { own.most(new) } else { new });
        }
        Some(())
    }
}

#[inline]
fn index_of(Cause { class, port, storage }: Cause) -> usize {
    (usize::from(class) * Port::ALL.len() + port as usize) * Storage::ALL.len() + storage as usize
}

impl Cycles {
    /// A figure that is left out is the one before it.
    fn parse(text: &str) -> Option<Self> {
        let mut figures = text.split('/').map(str::parse);
        let least = figures.next()?.ok()?;
        let proved = figures.next().unwrap_or(Ok(least)).ok()?;
        let safe = figures.next().unwrap_or(Ok(proved)).ok()?;
        (least <= proved && proved <= safe).then_some(Self { least, proved, safe })
    }

    fn most(self, other: Self) -> Self {
        Self {
            least: self.least.max(other.least),
            proved: self.proved.max(other.proved),
            safe: self.safe.max(other.safe),
        }
    }
}

impl fmt::Display for Cycles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { least, safe, .. } if least == safe => write!(f, "{least}"),
            Self { least, proved, safe } if proved == safe => write!(f, "{least}/{proved}"),
            Self { least, proved, safe } => write!(f, "{least}/{proved}/{safe}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_architecture_with_scoreboards_has_figures() {
        for set in InstructionSet::all() {
            assert_eq!(Timing::of(set).is_some(), set.sm() >= 50, "{set:?}");
        }
    }

    #[test]
    fn a_line_that_makes_no_sense_is_named() {
        let error = |classes, cycles| Timing::parse(classes, cycles, 80).err();
        assert_eq!(error("alu: IADD3", "\n[sm80]\nalu write R read 5/4").as_deref(), Some("alu write R read 5/4"));
        assert_eq!(error("alu slow: IADD3", "\n[sm80]\n").as_deref(), Some("slow"));
        assert_eq!(error("alu: IADD4", "\n[sm80]\n").as_deref(), Some("IADD4"));
    }
}
