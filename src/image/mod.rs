//! The image: the one form of a trained model. It is 32-bit words with no pointers.
//!
//! [`layout`] says how it lies, [`write`] makes one, and [`check`] makes sure of one. [`read`] finds its models,
//! and [`program`] runs its streams. The exporters print each section as an array. In the field, [`update`] says
//! whether one can replace another, and [`personalise`] makes one from what a learner has seen.

pub mod calls;
pub mod check;
pub mod layout;
pub mod personalise;
pub mod program;
pub mod read;
pub mod sealed;
mod sound;
pub mod update;
pub mod write;
