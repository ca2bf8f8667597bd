//! Why the core refused some rows, in the terms of a data set.

use super::interface::Run;
use crate::data::{DataSet, Sequence};
use crate::finding::Finding;
use crate::model::Spec;
use crate::text::count;
use uhmm::Error;

/// The most steps times states that a call on a whole sequence is given: 8 GB of posteriors and work memory.
const MAX_CELLS: usize = 1 << 30;

/// What a call on a whole sequence keeps for each step and state, and how many bytes that takes.
#[derive(Clone, Copy)]
pub enum Kept {
    Nothing = 0,
    Path = 1,
    Posteriors = 8,
}

/// Refuses a sequence that is too long for such a call, or for this computer.
pub fn check_cells(
    Sequence { name, rows, .. }: &Sequence,
    states: usize,
    kept: Kept,
) -> Result<(), Finding> {
    let cells = rows.len().saturating_mul(states);
    let cause = if cells > MAX_CELLS {
        format!("rows times states is at most {MAX_CELLS}")
    } else if std::hint::black_box(
        Vec::<u8>::new().try_reserve_exact(cells.saturating_mul(kept as usize)),
    )
    .is_err()
    {
        // Failing to allocate them later would end the process, and with it a notebook.
        "out of memory".into()
    } else {
        return Ok(());
    };
    Err(Finding::of_data(format_args!(
        "sequence {name:?} has {} rows, too many for {states} states: {cause}. Split it into sequences, or decode it with --method stream or filter",
        rows.len()
    )))
}

/// Says so if a sequence has too few rows for any of the models to reach its end.
pub fn too_short(specs: &[Spec], sequence: &Sequence) -> Option<String> {
    let (fewest, rows) = (
        specs.iter().filter_map(Spec::fewest_rows).min()? * specs[0].stride(),
        sequence.rows.len(),
    );
    (rows < fewest).then(|| {
        let rows = count(rows, "row");
        format!("the recording is too short: it has {rows}, and it takes {fewest} to reach a model's end")
    })
}

/// The reason for an error in one row.
pub fn explain(spec: &Spec, error: Error) -> String {
    match (error, spec.emission.only().and_then(|part| part.refusal())) {
        (Error::Reading, Some(cause)) => cause.into(),
        (Error::Impossible, _) => {
            "the model gives this row probability 0, after the rows before it".into()
        }
        _ => error.to_string(),
    }
}

/// Places an error for a whole sequence at the row that causes it, or else at the sequence's first.
pub fn locate(
    spec: &Spec,
    run: &dyn Run,
    data: &DataSet,
    sequence: &Sequence,
    error: Error,
) -> Finding {
    let mut filter = run.filter();
    let mut pushes =
        sequence.rows.clone().map(|row| (row, filter.push(data.slice(&(row..row + 1)), false)));
    let mut refusals = pushes.by_ref().filter_map(|(row, pushed)| Some((row, pushed.err()?)));
    if error != Error::Impossible {
        let (row, error) =
            refusals.find(|own| own.1 != Error::Impossible).unwrap_or((sequence.rows.start, error));
        return data.finding(row, explain(spec, error));
    }
    let (row, cause) = match refusals.next() {
        Some((row, error)) => (row, explain(spec, error)),
        None => {
            let cause = too_short(std::slice::from_ref(spec), sequence);
            (sequence.rows.start, cause.unwrap_or("the model gives its rows probability 0".into()))
        }
    };
    data.finding(row, format_args!("in sequence {:?}, {cause}", sequence.name))
}
