//! The image: the one form of a trained model. It is 32-bit words with no pointers.
//!
//! [`layout`] says how it lies, [`write`] makes one, and [`check`] makes sure of one. [`read`] finds its models,
//! and [`program`] runs its streams. The exporters print each section as an array.

pub mod calls;
pub mod check;
pub mod layout;
pub mod program;
pub mod read;
mod sound;
pub mod write;
