//! The `uhmm` command.

mod memory;

use clap::Parser;
use std::{io, process::ExitCode};

#[global_allocator]
static ALLOCATOR: memory::Allocator = memory::Allocator;

fn main() -> ExitCode {
    match uhmm_cli::Command::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever was reading has seen enough.
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            uhmm_cli::tell(format_args!("uhmm: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
