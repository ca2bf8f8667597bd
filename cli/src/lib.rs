//! The `uhmm` command: arguments, reports and plots, on the trainer and the log reader.
//!
//! It is a library too, for the Python package and the fuzz targets; that is no public API.

pub mod decode;
pub mod export;
mod figures;
mod input;
pub mod job;
mod output;
mod plot;
mod report;
pub mod sample;
pub mod score;
pub mod sheet;
pub mod show;
mod signals;
pub mod spot;
pub mod train;
pub mod watch;

pub use input::read_model;
pub use output::{Message, collect};

use clap::Parser;
use std::{ffi::OsString, io};

/// Hidden Markov models for microcontrollers: from a CSV log to a model in flash.
#[derive(Parser)]
#[command(name = "uhmm", version)]
enum Command {
    /// Learn a model from logs
    Train(train::Arguments),
    /// Find the state at each row of a log
    Decode(decode::Arguments),
    /// Compute the log-likelihood of each sequence, or classify it with a bank of models
    Score(score::Arguments),
    /// Find gestures in a continuous log, with a model from `train --background`
    Spot(spot::Arguments),
    /// Check each row of a log for faults, with a model from `train --normal`
    Watch(watch::Arguments),
    /// Generate random test data from a model
    Sample(sample::Arguments),
    /// Print a model's tables, dwell times and memory needs
    Show(show::Arguments),
    /// Write a model as a C header, Rust source or a binary update image
    Export(export::Arguments),
}

impl Command {
    /// Does the work, and writes to standard output and standard error.
    fn run(self) -> anyhow::Result<()> {
        let out = &mut io::stdout().lock();
        match self {
            Self::Train(arguments) => train::run(&arguments),
            Self::Decode(arguments) => decode::run(&arguments, out),
            Self::Score(arguments) => score::run(&arguments, out),
            Self::Spot(arguments) => spot::run(&arguments, out),
            Self::Watch(arguments) => watch::run(&arguments, out),
            Self::Sample(arguments) => sample::run(&arguments, out),
            Self::Show(arguments) => show::run(&arguments, out),
            Self::Export(arguments) => export::run(&arguments),
        }
    }
}

/// Is the whole command, for a process with these arguments. Returns its exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    signals::claim();
    let Err(error) = Command::parse_from(arguments).run() else { return 0 };
    // Whoever was reading has seen enough.
    if error.downcast_ref::<io::Error>().is_some_and(|own| own.kind() == io::ErrorKind::BrokenPipe)
    {
        return 0;
    }
    output::tell(format_args!("uhmm: {error:#}"));
    1
}
