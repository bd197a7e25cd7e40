//! The walk and its rules, on our own kernels as they compile for each family of GPUs.

mod compiled;
mod damage;
mod faults;
mod traces;
