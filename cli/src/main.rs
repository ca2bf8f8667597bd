//! The `uhmm` command.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: uhmm_cli::Allocator = uhmm_cli::Allocator;

fn main() -> ExitCode {
    uhmm_cli::main(std::env::args_os()).into()
}
