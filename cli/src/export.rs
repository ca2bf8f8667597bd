//! `uhmm export`.

use crate::input::{one_of, read_model};
use crate::output::{check_output, replace_file, tell};
use anyhow::{Result, bail};
use std::path::PathBuf;
use uhmm_trainer::export::{Exported, Language, Options, export};
use uhmm_trainer::kinds::Quantised;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "MODEL.json")]
    model: PathBuf,
    /// The source to write. In C, NAME begins every identifier
    #[arg(short, long, value_name = "NAME.h|NAME.rs")]
    output: PathBuf,
    /// The most readings by which the decoder may trail [default: 64]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..=uhmm::MAX_LAG as i64))]
    lag: Option<u32>,
    /// Make a classifier's streams take TensorFlow Lite's quantised softmax output
    #[arg(long, value_name = "TYPE", value_parser = one_of!(
        "int8" => Quantised::Int8, "Out of 256, counting from -128";
        "uint8" => Quantised::Uint8, "Out of 256";
        "int16" => Quantised::Int16, "Out of 32768";
    ))]
    input: Option<Quantised>,
    /// Write a fixed-point model, for a core without an FPU
    #[arg(long)]
    fixed_point: bool,
    /// Add a function that checks the device's answers against this computer's
    #[arg(long)]
    self_test: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let &Arguments { ref model, ref output, lag, input, fixed_point, self_test } = arguments;
    check_output(output, &[model])?;
    let (file, name) =
        (read_model(model)?, &output.file_stem().unwrap_or_default().to_string_lossy());
    let language = match output.extension().and_then(|extension| extension.to_str()) {
        Some("h" | "hpp") => Language::C { name },
        Some("rs") => Language::Rust,
        _ => bail!("name the output NAME.h for C or C++, or NAME.rs for Rust"),
    };
    let Exported { source, findings } =
        export(&file, language, Options { lag, input, fixed_point, self_test })?;
    replace_file(output, &source)?;
    findings.into_iter().for_each(tell);
    Ok(())
}
