//! A model file's model as the library takes it. All of the command's HMM arithmetic is the library's.

use crate::input::{Log, Sequence};
use crate::model_file::{Emission, Spec};
use crate::output::count;
use anyhow::{Result, anyhow};
use bumpalo::Bump;
use uhmm::raw::{
    self, ClassifierView, CodebookView, FilterView, GaussianView, GaussiansMut, Header, Inputs,
    Model, ModelMut, Probabilities, sizes,
};
use uhmm::{Error, MISSING, Table};

/// The most steps times states that a batch call is given: 8 GB of posteriors and work memory.
const MAX_CELLS: usize = 1 << 30;

/// Builds the chain with its symbols, and the Gaussians if there are any, for training to change.
pub fn build<'a>(
    spec: &Spec,
    arena: &'a Bump,
) -> Result<(ModelMut<'a>, Option<GaussiansMut<'a>>), Error> {
    let (states, (symbols, probabilities)) = (spec.states.len(), spec.emission.symbol_table());
    let tables = Probabilities {
        symbols,
        start: &spec.start,
        transition: &spec.transition.concat(),
        emission: &probabilities.concat(),
    };
    let floats = arena.alloc_slice_fill_default(sizes::model_words(states, symbols));
    let (header, offsets) =
        (arena.alloc(Header::default()), arena.alloc_slice_fill_default(states));
    let mut model = ModelMut::build(&tables, header, offsets, floats)?;
    if !spec.end.is_empty() {
        model.chain.set_end(&spec.end)?;
    }
    let Emission::Gaussian { columns, means, variances, ranges } = &spec.emission else {
        return Ok((model, None));
    };
    let floats = arena.alloc_slice_fill_default(sizes::gaussians_words(states, columns.len()));
    let mut gaussians =
        GaussiansMut::build((states, columns.len()), &means.concat(), &variances.concat(), floats)?;
    if !ranges.is_empty() {
        gaussians.set_ranges(ranges)?;
    }
    Ok((model, Some(gaussians)))
}

/// What turns a reading into an observation.
#[derive(Clone, Copy)]
pub enum Encoder<'a> {
    /// The log has symbols already.
    None,
    Codebook(CodebookView<'a>),
    Gaussians(GaussianView<'a>),
    Classifier(ClassifierView<'a>),
}

/// A row of a log, or `None` for a gap. A symbol comes as its number.
pub type Row<'r> = Option<&'r [f32]>;

/// Rows as a model takes them. Symbols are found once, however many passes read them.
pub enum Observations<R> {
    Symbols(Vec<u8>),
    Rows(R),
}

/// Evaluates `$body` with the emission and the inputs of some [`Observations`].
macro_rules! with_inputs {
    ($compiled:expr, $observations:expr, |$emission:ident, $inputs:ident| $body:expr) => {{
        use $crate::compiled::{Encoder, Observations};
        match ($observations, $compiled.encoder) {
            (Observations::Rows(rows), Encoder::Gaussians($emission)) => {
                let $inputs = rows.clone();
                $body
            }
            (Observations::Rows(rows), Encoder::Classifier($emission)) => {
                let $inputs = rows.clone();
                $body
            }
            (Observations::Symbols(symbols), _) => {
                let ($emission, $inputs) = ($compiled.model.symbols, symbols.iter().copied());
                $body
            }
            _ => unreachable!("a model of symbols is given symbols"),
        }
    }};
}

/// Evaluates `$body` with the input of one [`Row`], and a function that finds the emission of any
/// model that reads it as `$first` does. It may return an [`Error`].
macro_rules! with_bank {
    ($first:expr, $row:expr, |$emission_of:ident, $input:ident| $body:expr) => {{
        use $crate::compiled::{Compiled, Encoder};
        let $input = $row;
        match $first.encoder {
            Encoder::Gaussians(_) => {
                let $emission_of = Compiled::gaussians;
                $body
            }
            Encoder::Classifier(shared) => {
                let $emission_of = |_: &Compiled| shared;
                $body
            }
            _ => $first.symbol($input).and_then(|$input| {
                let $emission_of = Compiled::symbols;
                $body
            }),
        }
    }};
}

/// The same for one model, with its emission.
macro_rules! with_input {
    ($compiled:expr, $row:expr, |$emission:ident, $input:ident| $body:expr) => {
        $crate::compiled::with_bank!($compiled, $row, |emission_of, $input| {
            let $emission = emission_of($compiled);
            $body
        })
    };
}
pub(crate) use {with_bank, with_input};

/// Refuses a sequence that is too long for a batch call.
pub fn check_cells(log: &Log, sequence: &Sequence, states: usize) -> Result<()> {
    let rows = sequence.rows.len();
    anyhow::ensure!(
        rows.saturating_mul(states) <= MAX_CELLS,
        "{}: sequence {:?} has {rows} rows, too many for {states} states: rows times states is at most {MAX_CELLS}. Split it with --sequence. Only decode --method stream or filter has no limit",
        log.file,
        sequence.name
    );
    Ok(())
}

/// Says so if a sequence has too few rows for any of the models to reach its end.
pub fn too_short(models: &[Compiled], sequence: &Sequence) -> Option<String> {
    let (fewest, rows) =
        (models.iter().filter_map(Compiled::fewest_rows).min()?, sequence.rows.len());
    (rows < fewest).then(|| {
        format!(
            "the recording is too short: it has {}, and it takes {fewest} to reach a model's end",
            count(rows, "row")
        )
    })
}

/// A model that is ready for use. Its tables lie in an arena.
#[derive(Clone, Copy)]
pub struct Compiled<'a> {
    pub model: Model<'a>,
    pub encoder: Encoder<'a>,
}

impl<'a> Compiled<'a> {
    /// Checks a model's numbers, and names the state or the table of a fault.
    pub fn check(spec: &Spec) -> Result<()> {
        let result = Compiled::new(spec, &Bump::new())
            .map(|model| spec.end.is_empty() || model.fewest_rows().is_some());
        anyhow::ensure!(result != Ok(false), "no path leads from \"start\" to \"end\"");
        let place = |table, row: usize| match (table, &spec.emission) {
            (Table::Start, _) => "\"start\"".to_owned(),
            (Table::End, _) => "\"end\"".to_owned(),
            (Table::Emission, Emission::Classifier { .. }) => "\"priors\"".to_owned(),
            _ => format!("the {table} row of state {:?}", spec.states[row]),
        };
        result.map(drop).map_err(|error| match (error, &spec.emission) {
            (Error::Probability { table, row }, _) => {
                anyhow!("{} has an entry that is not a probability", place(table, row))
            }
            (Error::RowSum { table, row }, _) => anyhow!("{} does not sum to 1", place(table, row)),
            (Error::Parameter { row }, Emission::Gaussian { .. }) => {
                anyhow!(
                    "state {:?} needs finite means, and variances from 1e-36 to 1e36",
                    spec.states[row]
                )
            }
            (_, Emission::Classifier { .. }) => {
                anyhow!("\"priors\" must be positive probabilities, and \"floor\" from 0 to 1")
            }
            _ => anyhow!("\"centres\" must be finite, and \"weights\" from 1e-36 to 1e36"),
        })
    }

    pub fn new(spec: &Spec, arena: &'a Bump) -> Result<Self, Error> {
        let (model, gaussians) = arena.alloc(build(spec, arena)?);
        let keep = |table: &[f32]| &*arena.alloc_slice_copy(table);
        let encoder = match (&spec.emission, gaussians) {
            (_, Some(gaussians)) => Encoder::Gaussians(gaussians.view()),
            (Emission::Codebook { centres, weights, ranges, .. }, _) => {
                let codebook =
                    CodebookView::new(centres.len(), keep(&centres.concat()), keep(weights))?;
                Encoder::Codebook(match ranges.is_empty() {
                    true => codebook,
                    false => codebook.with_ranges(arena.alloc_slice_copy(ranges))?,
                })
            }
            (Emission::Classifier { priors, floor, .. }, _) => {
                Encoder::Classifier(ClassifierView::build(
                    priors,
                    *floor,
                    arena.alloc_slice_fill_default(1 + priors.len()),
                )?)
            }
            _ => Encoder::None,
        };
        Ok(Self { model: model.view(), encoder })
    }

    /// Each model of a file.
    pub fn all(specs: &[Spec], arena: &'a Bump) -> Result<Vec<Self>, Error> {
        specs.iter().map(|spec| Self::new(spec, arena)).collect()
    }

    pub fn states(&self) -> usize {
        self.model.chain.states()
    }

    pub fn symbols(&self) -> raw::Symbols<'a> {
        self.model.symbols
    }

    pub fn gaussians(&self) -> GaussianView<'a> {
        let Encoder::Gaussians(gaussians) = self.encoder else {
            unreachable!("a bank has one kind")
        };
        gaussians
    }

    /// The fewest rows in which a path gets from the start to an end, if one ever does.
    pub fn fewest_rows(&self) -> Option<usize> {
        let (states, end) = (self.states(), self.model.chain.end());
        let (mut reached, mut transition) = (vec![0.0; states], vec![0.0; states * states]);
        let emission = &mut vec![0.0; states * self.model.symbols.symbols()];
        self.model.probabilities([&mut reached, &mut transition, emission]).ok()?;
        (1..=states).find(|_| {
            let sources = Vec::from_iter((0..states).filter(|&state| reached[state] > 0.0));
            for (source, state) in
                sources.iter().flat_map(|&source| (0..states).map(move |state| (source, state)))
            {
                reached[state] = reached[state].max(transition[source * states + state]);
            }
            sources.iter().any(|&state| end.get(state) != Some(&0.0))
        })
    }

    /// The symbol of a row, for a model that has symbols.
    pub fn symbol(&self, row: Row) -> Result<u8, Error> {
        match (row, self.encoder) {
            (None, _) => Ok(MISSING),
            (Some(values), Encoder::Codebook(codebook)) => Ok(codebook.nearest(values)?.0),
            (Some(values), _) => Ok(values[0] as u8),
        }
    }

    /// Checks rows, and makes them observations. A fault comes with its row.
    pub fn encode<'r, R: Inputs<Row<'r>>>(
        &self,
        rows: R,
    ) -> Result<Observations<R>, (usize, Error)> {
        let mut each = rows.clone().enumerate();
        match self.encoder {
            Encoder::Gaussians(_) => {}
            Encoder::Classifier(classifier) => each.try_for_each(|(index, row)| {
                raw::Emission::admit(&classifier, row).map(drop).map_err(|error| (index, error))
            })?,
            _ => {
                let symbols =
                    each.map(|(index, row)| self.symbol(row).map_err(|error| (index, error)));
                return symbols.collect::<Result<_, _>>().map(Observations::Symbols);
            }
        }
        Ok(Observations::Rows(rows))
    }

    /// One of a log's sequences as observations.
    pub fn encode_sequence<'l>(
        &self,
        log: &'l Log,
        sequence: &Sequence,
    ) -> Result<Observations<impl Inputs<Row<'l>> + use<'l>>> {
        self.encode(log.observations(&sequence.rows))
            .map_err(|(row, error)| log.fault(sequence.rows.start + row, self.explain(error)))
    }

    /// Five rows, which is all that any pass needs besides what grows with its steps.
    fn work(&self, steps: usize) -> Vec<f32> {
        vec![0.0; (steps + 5) * self.states()]
    }

    /// The most probable path.
    pub fn viterbi<'r>(
        &self,
        observations: &Observations<impl Inputs<Row<'r>>>,
    ) -> Result<Vec<u8>, Error> {
        with_inputs!(self, observations, |emission, inputs| {
            let (mut pointers, mut path) =
                (vec![0; inputs.len() * self.states()], vec![0; inputs.len()]);
            let work = (&mut self.work(0)[..], &mut pointers[..]);
            raw::viterbi((self.model.logs, emission), inputs, work, &mut path).map(|_| path)
        })
    }

    /// Each state's probability at each step.
    pub fn posteriors<'r>(
        &self,
        observations: &Observations<impl Inputs<Row<'r>>>,
    ) -> Result<Vec<f32>, Error> {
        with_inputs!(self, observations, |emission, inputs| {
            let (mut work, mut gamma) =
                (self.work(inputs.len()), vec![0.0; inputs.len() * self.states()]);
            raw::posteriors((self.model.chain, emission), inputs, &mut work, &mut gamma)
                .map(|_| gamma)
        })
    }

    pub fn log_likelihood<'r>(
        &self,
        observations: &Observations<impl Inputs<Row<'r>>>,
    ) -> Result<f32, Error> {
        with_inputs!(self, observations, |emission, inputs| {
            raw::log_likelihood((self.model.chain, emission), inputs, &mut self.work(0))
        })
    }

    /// Places an error that the library gave for a whole sequence at the row that causes it, or else
    /// at the sequence's first.
    pub fn locate(&self, log: &Log, sequence: &Sequence, error: Error) -> anyhow::Error {
        let mut memory = self.work(0);
        let mut filter = FilterView::new(self.states(), &mut memory).expect("it has five rows");
        let row = log.observations(&sequence.rows).position(|row| {
            with_input!(self, row, |emission, input| filter
                .push((&self.model.chain, &emission), input))
            .is_err()
        });
        let cause = match (row, error) {
            (None, Error::Impossible) => too_short(&[*self], sequence)
                .unwrap_or("the model gives its rows probability 0".into()),
            _ => self.explain(error),
        };
        let row = sequence.rows.start + row.unwrap_or(0);
        log.fault(row, format_args!("in sequence {:?}, {cause}", sequence.name))
    }

    /// Why the library refused a row, in the terms of a log.
    pub fn explain(&self, error: Error) -> String {
        match (error, self.encoder) {
            (Error::Reading, Encoder::Classifier(_)) => {
                "a classifier's outputs must be probabilities, from 0 to 1".into()
            }
            (Error::Reading, Encoder::Codebook(_)) => {
                "this reading is too far from every centre".into()
            }
            (Error::Impossible, _) => {
                "the model gives this row probability 0, after the rows before it".into()
            }
            (error, _) => error.to_string(),
        }
    }
}
