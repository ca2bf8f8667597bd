//! Emissions: how well each state explains one observation. Nothing outside this folder knows the
//! kinds apart.

pub mod classifier;
pub mod codebook;
pub mod evidence;
pub mod fixed;
pub mod fringes;
pub mod front_end;
pub mod gather;
pub mod model;
pub mod parts;
pub mod ranges;
pub mod scores;
pub mod statistics;
pub mod symbols;
pub mod tempered;
pub mod training;
