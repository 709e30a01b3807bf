//! Checks the models, through the public API, against a slow and obvious reference.

mod planted;
mod reference;
mod support;

mod calibration;
mod clusters;
mod extension;
mod filling;
mod gradients;
mod instruction_sets;
mod kernels;
mod learning;
mod likelihood;
mod modes;
mod odd_input;
mod prediction;
mod randomness;
mod samplers;
mod strategies;
mod threads;
mod trainer;
mod updates;
