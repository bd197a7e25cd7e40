//! What tells a function from all others.

use std::sync::Arc;

use cudump_binary::{Fault, Step, Target};
use serde::Serialize;

use crate::inputs::{self, File};
use crate::names::{self, ShortNames};

const LONGEST_IN_MESSAGE: usize = 72;
const SHORTEST_TITLE: usize = 30;
const LONGEST_TITLE: usize = 240;

/// With a name, this tells a function from all others.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Site {
    /// Its file, through any packages: `model.whl: lib/_C.so`.
    pub file: String,
    /// From 1 in its file.
    pub module: usize,
    /// As nvcc's `code=` spells it: `sm_90a`, `compute_90`.
    pub target: String,
    /// Whether it is from before device linking.
    pub relocatable: bool,
    /// The target, without its kind.
    #[serde(skip)]
    pub architecture: Target,
    #[serde(skip)]
    file_steps: Vec<Step>,
    #[serde(skip)]
    triton: Option<Arc<inputs::TritonLaunch>>,
    #[serde(skip)]
    recorded: Option<Arc<inputs::RecordedModule>>,
}

#[doc(hidden)]
impl Site {
    pub fn of(file: &File, module: &inputs::Module<'_>, image: &inputs::Image<'_>) -> Self {
        let (target, relocatable) = (image.target_name(), image.is_relocatable);
        let (file_steps, triton) = (file.place.steps(), file.place.triton.clone());
        Self {
            file: file.place.name(),
            module: module.number,
            target,
            relocatable,
            architecture: image.target,
            file_steps,
            triton,
            recorded: file.place.recorded.clone(),
        }
    }

    /// A fault that was found somewhere in its file.
    pub fn in_file(&self, fault: Fault) -> Fault {
        fault.within(&self.file_steps[..])
    }

    /// A fault that was found in its cubin.
    pub fn locate(&self, fault: Fault) -> Fault {
        let module = [Step::Module(self.module)].into_iter().chain(self.relocatable.then_some(Step::Relocatable));
        self.in_file(fault.within(Vec::from_iter(module)))
    }

    pub fn fault_in(&self, function: &FunctionName, fault: Fault) -> Fault {
        self.locate(fault.within([Step::Function(function.short())]))
    }

    /// A JSON that names another kernel says nothing of this one.
    pub fn triton_launch(&self, kernel: &FunctionName) -> Option<&inputs::TritonLaunch> {
        self.triton.as_deref().filter(|launch| launch.name == kernel.mangled)
    }

    /// What the profile says, if its cubin is in one.
    pub fn recorded_module(&self) -> Option<&inputs::RecordedModule> {
        self.recorded.as_deref()
    }

    /// The launches and counts of a function that ran while a profile was recorded.
    pub fn recorded(&self, function: &FunctionName) -> Option<&inputs::RecordedFunction> {
        self.recorded_module()?.functions.get(&function.mangled)
    }
}

impl std::fmt::Display for Site {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, module {}{}", self.file, self.module, if self.relocatable { ", relocatable" } else { "" })
    }
}

/// A function's name in its spellings.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FunctionName {
    /// With parameters and result.
    #[serde(rename = "name")]
    pub demangled: String,
    /// As in the symbol table.
    pub mangled: String,
    /// Seven letters and digits that a pattern can be. They are the same for every target, and in every build.
    pub id: String,
    /// Without parameters and result.
    #[serde(skip)]
    pub brief: String,
    /// The hash that its ID is a part of.
    #[serde(skip)]
    pub(crate) identity: u64,
}

#[doc(hidden)]
impl FunctionName {
    pub fn new(mangled: &str) -> Self {
        let ([demangled, brief], identity) =
            (names::demangle_both(mangled).map(String::from), names::identity(mangled));
        Self { mangled: mangled.to_owned(), demangled, id: names::spell_id(identity), brief, identity }
    }

    /// Short forms that tell these names apart.
    pub fn shorten<'a>(names: impl IntoIterator<Item = &'a Self>) -> ShortNames {
        let distinct: foldhash::HashMap<_, _> = names.into_iter().map(|name| (&*name.mangled, &*name.brief)).collect();
        ShortNames::with_briefs(Vec::from_iter(distinct))
    }

    /// For a message or a heading. One that had to be shortened has its ID.
    pub fn short(&self) -> String {
        match self.brief.len() <= LONGEST_IN_MESSAGE {
            true => self.brief.clone(),
            false => self.shortened(LONGEST_IN_MESSAGE),
        }
    }

    /// With its parameters, unless that would fill the screen or take more than `room`.
    pub fn title(&self, room: Option<usize>) -> String {
        let room = room.unwrap_or(usize::MAX).clamp(SHORTEST_TITLE, LONGEST_TITLE);
        match () {
            () if self.demangled.len() <= room => self.demangled.clone(),
            () if self.brief.len() <= room.min(LONGEST_IN_MESSAGE) => self.brief.clone(),
            () => self.shortened((room - " ()".len() - self.id.len()).min(LONGEST_IN_MESSAGE)),
        }
    }

    fn shortened(&self, width: usize) -> String {
        format!("{} ({})", Self::shorten([self]).of(&self.mangled).fit(width), self.id)
    }
}

/// A line of source code.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SourcePlace {
    /// As the compiler saw it.
    pub path: String,
    /// From 1.
    pub line: u64,
}

impl SourcePlace {
    /// Of a line and those that it was inlined for, the first that is not in a library's headers, or else the last.
    #[doc(hidden)]
    pub fn own(places: &[Self]) -> Option<&Self> {
        let is_library = |place: &Self| {
            ["/include/", "\\include\\", "/triton/language/"].iter().any(|part| place.path.contains(part))
        };
        places.iter().find(|place| !is_library(place)).or(places.last())
    }
}

/// `saxpy.cu:12`.
impl std::fmt::Display for SourcePlace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.path.rsplit(['/', '\\']).next().unwrap_or_default(), self.line)
    }
}
