//! The chain: its checks, the one layout of its tables, and how counts become probabilities.

pub mod build;
pub mod chain;
pub mod check;
pub mod estimate;
pub mod fixed;
pub mod settings;
pub mod shape;
pub mod sizes;
pub mod source;
