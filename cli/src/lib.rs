//! The `uhmm` command: arguments, reports and plots, on the trainer and the log reader.
//!
//! It is a library too, so that its parts can be fuzzed; that is no public API.

pub mod decode;
mod export;
mod figures;
mod input;
mod output;
mod plot;
mod report;
pub mod sample;
mod score;
pub mod show;
mod signals;
mod spot;
mod train;
mod watch;

pub use output::tell;

/// Hidden Markov models for microcontrollers: from a CSV log to a model in flash.
#[derive(clap::Parser)]
#[command(name = "uhmm", version)]
pub enum Command {
    /// Learn a model from logs
    Train(train::Arguments),
    /// Write the state at each row of a log
    Decode(decode::Arguments),
    /// Write the log-likelihood of each sequence, and for a bank its class
    Score(score::Arguments),
    /// Write the gestures that a spotter finds in a log
    Spot(spot::Arguments),
    /// Write a monitor's score, alarm and cause at each row of a log
    Watch(watch::Arguments),
    /// Make test data from a model
    Sample(sample::Arguments),
    /// Print a model's tables, dwell times and memory needs
    Show(show::Arguments),
    /// Write a model as C or Rust source
    Export(export::Arguments),
}

impl Command {
    /// Does the work, and writes to standard output and standard error.
    pub fn run(self) -> anyhow::Result<()> {
        let out = &mut std::io::stdout().lock();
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
