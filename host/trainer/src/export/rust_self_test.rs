//! The self-tests of exported Rust. They sum the same tables and answers as those of a header.

use super::known_answer::{Calls, KnownAnswer};
use super::rust_streams::{is_printed, table};
use super::{Export, wrapped};
use crate::kinds::Part;
use uhmm::raw::{Job, checksum};

/// The statements that push each `row` to a `stream`, and `add` its answers.
fn pushes(job: Job, export: &Export) -> String {
    let row = if export.takes_symbols() { "row[0]" } else { "row" };
    let word = if export.image.floats { "share.to_bits()" } else { "*share as u32" };
    let (each, end) = match job {
        Job::Filter => {
            (format!("push({row})?; stream.belief().iter().for_each(|share| add({word}));"), "")
        }
        Job::Decoder => (format!("push({row}, |decision| add(decision.state.into()))?;"), ""),
        Job::Monitor => (format!("push({row}).map(|alarm| add(alarm.score.to_bits()))?;"), ""),
        Job::Spotter => (
            format!("push({row})?.into_iter().for_each(|event| add(event.score.to_bits()));"),
            "stream.flush().into_iter().for_each(|event| add(event.score.to_bits()));",
        ),
        _ => (format!("push({row})?;"), "add(stream.pick()?.log_likelihood.to_bits());"),
    };
    format!("for row in &TEST_INPUT {{ stream.{each} }}\n            {end}")
}

fn test_stream(export: &Export, job: Job, expected: u32) -> String {
    let sections =
        Vec::from_iter(export.sections_of(job).into_iter().filter(|&own| is_printed(own)));
    let before =
        sections.iter().fold(0, |before, &own| checksum(before, export.image.section(own)));
    let tables = Vec::from_iter(
        sections.iter().map(|own| format!("&stream::{}[..]", format!("{own:?}").to_uppercase())),
    );
    format!(
        "impl stream::{job:?} {{
    /// Whether its tables are whole, and it gives the exporting computer's bits.
    pub fn self_test() -> bool {{
        let tables = core::hint::black_box([{}]);
        let (mut stream, mut sum) = (Self::new(), 0);
        let mut add = |word: u32| sum = uhmm::raw::checksum(sum, &[word]);
        let mut run = || -> Result<(), uhmm::Error> {{
            {}
            Ok(())
        }};
        tables.into_iter().fold(0, uhmm::raw::checksum) == {before:#010x} && run().is_ok() && sum == {expected:#010x}
    }}
}}",
        tables.join(", "),
        pushes(job, export)
    )
}

fn test_calls(export: &Export, known: &Calls) -> String {
    let (bank, emission, steps) =
        (export.file.is_bank(), export.file.emission(), known.input.len());
    let input = match emission.only() {
        Some(Part::Categorical(_)) => format!(
            "[u8; {steps}] = {:?}",
            known.input.iter().map(|row| row[0] as u8).collect::<Vec<_>>()
        ),
        _ => format!("[[f32; {}]; {steps}] = {}", known.input[0].len(), table(&known.input)),
    };
    let (blank, encode) = match emission.only() {
        Some(Part::Categorical(_)) => ("0_u8", "Ok::<u8, uhmm::Error>(*row)"),
        Some(Part::Codebook(_)) => ("0_u8", "CODEBOOK.symbol(row)"),
        Some(Part::Gaussian(_)) => (
            "[0.0_f32; STATES]",
            if bank { "GAUSSIANS[index].scores(row)" } else { "GAUSSIANS.scores(row)" },
        ),
        Some(Part::Classifier(_)) => ("[0.0_f32; STATES]", "CLASSIFIER.scores(row)"),
        _ => (
            "[0.0_f32; STATES]",
            if bank { "PRODUCTS[index].scores(row)" } else { "PRODUCT.scores(row)" },
        ),
    };
    let models = if bank { "MODELS.iter()" } else { "core::iter::once(&MODEL)" };
    let bits = if export.image.floats { ".map(|log| i64::from(log.to_bits()))" } else { "" };
    let (answers, path) = (&known.log_likelihoods, &known.path);
    format!(
        "/// The same for the typed API.
pub fn model_self_test() -> bool {{
    const INPUT: {input};
    let answers: [i64; {}] = {answers:?};
    {models}.zip(answers).enumerate().all(|(index, (model, answer))| {{
        let (mut observations, mut path) = ([{blank}; {steps}], [0_u8; {steps}]);
        INPUT.iter().zip(&mut observations).all(|(row, slot)| {encode}.map(|encoded| *slot = encoded).is_ok())
            && model.log_likelihood(&observations){bits} == Ok(answer)
            && (index > 0 || (model.viterbi(&observations, &mut [[0; STATES]; {steps}], &mut path).is_ok() && path == {path:?}))
    }})
}}",
        answers.len()
    )
}

pub fn items(
    export: &Export,
    KnownAnswer { input, checksums, calls }: &KnownAnswer,
) -> Vec<String> {
    let (item, rows) =
        (export.observation.item.rust, input.iter().map(|row| format!("[{}]", row.join(", "))));
    let mut items = vec![format!(
        "static TEST_INPUT: [[{item}; {}]; {}] = [{}];",
        input[0].len(),
        input.len(),
        wrapped(rows)
    )];
    let jobs = export.jobs().iter();
    items.extend(
        jobs.clone().zip(checksums).map(|(&job, &expected)| test_stream(export, job, expected)),
    );
    let each = Vec::from_iter(jobs.map(|job| format!("stream::{job:?}::self_test()")));
    items.push(format!(
        "/// The same for every stream.\npub fn self_test() -> bool {{\n    {}\n}}",
        each.join(" && ")
    ));
    items.extend(calls.as_ref().map(|known| test_calls(export, known)));
    items
}
