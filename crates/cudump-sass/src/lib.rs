//! Decodes, prints and assembles NVIDIA GPU machine code (SASS).
//!
//! ```
//! use cudump_sass::{InstructionSet, OperandKind};
//!
//! let sm_90 = InstructionSet::for_sm(90).unwrap();
//! let instruction = sm_90.decode(0x000ea2000c1e1900_0000000402027981, 0).unwrap();
//! assert_eq!(instruction.to_string(), "LDG.E R2, desc[UR4][R2.64] ;");
//! assert_eq!(instruction.mnemonic(), "LDG");
//! assert_eq!(instruction.schedule().write_barrier, Some(2));
//! assert!(instruction.operands().any(|operand| operand.kind() == OperandKind::Address));
//! ```
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod assemble;
mod catalog;
mod class;
mod control_code;
mod decode;
mod fields;
mod float;
mod hidden_bits;
mod instruction;
mod meaning;
mod number_text;
mod operand;
mod operation;
mod operation_id;
mod print;
mod printers;
mod register;
mod role;
mod schedule;
mod tables;
mod token;
mod tokenizer;

pub use assemble::{Assembly, AssemblyError, Diagnostic};
#[doc(hidden)]
pub use assemble::{Layout, LineAssembler, locate, with_line_feeds};
pub use catalog::{Latency, Pipe};
#[doc(hidden)]
pub use catalog::{MEANINGS, PtxSample, TIMING_CLASSES, TIMING_CYCLES};
pub use class::{Class, Flow};
pub use control_code::ControlCode;
#[doc(hidden)]
pub use decode::FormNumber;
pub use decode::{Slot, UnknownWord};
#[doc(hidden)]
pub use fields::Field;
pub use instruction::{Guard, Instruction};
pub use meaning::Access;
#[doc(hidden)]
pub use number_text::HEX_PAIRS;
#[doc(hidden)]
pub use number_text::TEXT_CAPACITY;
pub use operand::{Operand, OperandKind, Value};
pub use operation_id::Operation;
pub use register::{Register, RegisterFile};
pub use role::{Address, Role};
pub use schedule::Schedule;
pub use tables::{InstructionSet, Syntax};
pub use token::{Token, TokenKind};
