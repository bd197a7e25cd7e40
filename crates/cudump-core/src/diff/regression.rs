//! The changes for the worse, on which a gate can fail.

use cudump_binary::Fault;
use strum::{EnumString, IntoStaticStr, VariantNames};

use crate::kernel::KernelSummary;
use crate::kernels::Offender;

/// A change for the worse.
#[derive(Debug, Clone, Copy, PartialEq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Regression {
    /// More bytes are spilled to local memory, or a new kernel spills.
    MoreSpills,
    /// Fewer warps fit on a multiprocessor.
    LessOccupancy,
    /// For each thread.
    MoreRegisters,
    /// Static or dynamic shared memory.
    MoreShared,
    /// For each thread.
    MoreStack,
    /// Without the padding.
    MoreInstructions,
    /// Instructions in double precision.
    MoreFp64,
    /// It used tensor cores, and does not now.
    LostTensorCores,
    /// It had a body, and now only returns, prints or traps.
    NewStub,
    /// A kernel is gone, or has other parameters.
    Removed,
}

impl Regression {
    /// A side is `None` if it lacks the function. It is an error if the figure is not known.
    pub(super) fn find(
        self,
        old: Option<&KernelSummary>,
        new: Option<&KernelSummary>,
    ) -> Result<Option<Offender>, Fault> {
        let reason = match (self, old, new) {
            (_, Some(old), Some(new)) => self.between(old, new)?,
            (Self::Removed, Some(old), None) => old.kernel.then(|| "was removed".into()),
            (Self::MoreSpills, None, Some(new)) => {
                (new.spilled_bytes() > 0).then(|| format!("is new, and has {}", new.describe_spills()))
            }
            _ => None,
        };
        Ok(reason.zip(new.or(old)).map(|(reason, kernel)| Offender {
            name: kernel.name.clone(),
            site: kernel.site.clone(),
            gate: self.into(),
            reason,
        }))
    }

    fn between(self, old: &KernelSummary, new: &KernelSummary) -> Result<Option<String>, Fault> {
        let rise = |what: &str, figure: &dyn Fn(&KernelSummary) -> u64| {
            (figure(new) > figure(old)).then(|| format!("{what} {} → {}", figure(old), figure(new)))
        };
        let unknown = |what| {
            let cause = format_args!("the {what} of {} is unknown; compare the linked files", new.name.short());
            new.site.locate(Fault::no_match(cause))
        };
        Ok(match self {
            Self::MoreSpills => rise("spilled bytes", &KernelSummary::spilled_bytes),
            Self::LessOccupancy if !new.kernel => None,
            Self::LessOccupancy => {
                let (old, new) =
                    old.occupancy.as_ref().zip(new.occupancy.as_ref()).ok_or_else(|| unknown("occupancy"))?;
                (new.percent() < old.percent()).then(|| format!("occupancy {}% → {}%", old.percent(), new.percent()))
            }
            Self::MoreRegisters => rise("registers", &|kernel| kernel.registers.into()),
            Self::MoreShared => rise("bytes of shared memory", &|kernel| {
                let dynamic = kernel.dynamic_shared.filter(|_| old.dynamic_shared.and(new.dynamic_shared).is_some());
                kernel.shared.saturating_add(dynamic.unwrap_or(0))
            }),
            Self::MoreStack => match (old.stack, new.stack) {
                (Some(old), None) => Some(format!("bytes of stack {old} → open")),
                (None, Some(_)) => None,
                (None, None) if new.kernel && new.occupancy.is_none() => return Err(unknown("stack")),
                _ => rise("bytes of stack", &|kernel| kernel.stack.unwrap_or(0)),
            },
            Self::MoreInstructions => rise("instructions", &|kernel| kernel.instructions as u64),
            Self::MoreFp64 => {
                rise("fp64 instructions", &|kernel| kernel.mix.get("fp64").map_or(0, |&count| count as u64))
            }
            Self::LostTensorCores => (!old.tensor_cores.is_empty() && new.tensor_cores.is_empty())
                .then(|| "no longer uses tensor cores".into()),
            Self::NewStub => (new.stub && !old.stub).then(|| "is now a stub".into()),
            Self::Removed => {
                let has_other_signature = old.name.brief == new.name.brief
                    && (old.name.id != new.name.id || old.parameters != new.parameters);
                (old.kernel && has_other_signature).then(|| "has other parameters".into())
            }
        })
    }
}
