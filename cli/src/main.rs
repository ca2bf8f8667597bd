//! The `uhmm` command.

mod memory;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: memory::Allocator = memory::Allocator;

fn main() -> ExitCode {
    uhmm_cli::main(std::env::args_os()).into()
}
