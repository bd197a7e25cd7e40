//! What a kernel's attributes say about how it is launched.

use cudump_binary::{Attribute, AttributeId, Parameter};

#[derive(Default)]
pub struct Launch {
    /// Where the parameters start in constant bank 0.
    pub parameter_base: Option<u32>,
    pub parameters: Vec<Parameter>,
    pub barriers: u32,
    /// The most threads in a block, from `__launch_bounds__`.
    pub max_threads: Option<u32>,
    /// The only number of threads in a block.
    pub required_threads: Option<u32>,
    /// Its x, y and z.
    pub required_block: Option<[u32; 3]>,
    /// In blocks.
    pub cluster_size: Option<u32>,
    pub cluster: Option<[u32; 3]>,
    pub max_cluster_size: Option<u32>,
}

/// The x, y and z that a block and a cluster must have, and the most blocks in a cluster.
pub type Shapes = ([Option<[u32; 3]>; 2], Option<u32>);

impl Launch {
    pub fn shapes(&self) -> Shapes {
        ([self.required_block, self.cluster], self.max_cluster_size)
    }

    pub(super) fn read(&mut self, attribute: &Attribute<'_>) {
        let sides = || {
            let mut sides = attribute.words();
            attribute.volume().map(|_| [(); 3].map(|()| sides.next().unwrap_or(1)))
        };
        match attribute.id {
            AttributeId::PARAM_CBANK => self.parameter_base = attribute.parameter_base(),
            AttributeId::KPARAM_INFO | AttributeId::KPARAM_INFO_V2 => self.parameters.extend(attribute.parameter()),
            AttributeId::NUM_BARRIERS => self.barriers = attribute.value.first().map_or(0, |&count| count.into()),
            AttributeId::MAX_THREADS => self.max_threads = attribute.volume(),
            AttributeId::REQNTID => (self.required_threads, self.required_block) = (attribute.volume(), sides()),
            AttributeId::CTA_PER_CLUSTER => (self.cluster_size, self.cluster) = (attribute.volume(), sides()),
            AttributeId::MAX_CLUSTER_RANK => self.max_cluster_size = attribute.words().next(),
            _ => {}
        }
    }
}
