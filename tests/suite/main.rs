//! Checks the models, through the public API, against a slow and obvious reference.

mod reference;
mod support;

mod gradients;
mod instruction_sets;
mod kernels;
mod threads;
mod updates;
