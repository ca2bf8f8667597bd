//! Learning: gather counts from data, then commit them to a model.

pub mod baum_welch;
mod commit;
pub mod counts;
pub mod fit;
pub mod start;
