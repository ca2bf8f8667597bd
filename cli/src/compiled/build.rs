//! Building a model's tables in an arena, and naming a fault in its numbers.

use super::fewest_rows;
use crate::model_file::{Emission, Spec};
use crate::output::some_of;
use anyhow::{Context, Result, anyhow, ensure};
use bumpalo::Bump;
use uhmm::parts::{Categorical, FullMixture, Kind, Mixture, PartMut, Poisson, Sizes};
use uhmm::raw::{
    CodebookView, GaussianParameters, GaussiansMut, ModelMut, Probabilities, TablesMut, sizes,
    write_classifier,
};
use uhmm::{Error, Table};

/// A model in memory that training can change.
pub struct Built<'a> {
    pub model: ModelMut<'a>,
    pub learnt: Learnt<'a>,
}

/// What training can change besides the chain and its symbols.
pub enum Learnt<'a> {
    Nothing,
    Gaussians(GaussiansMut<'a>),
    Parts(&'a mut [PartMut<'a>]),
}

/// The weights that come before the tables of a part, which to the library is a mixture of one Gaussian.
fn unsaid_weights(part: &Emission) -> usize {
    if let Emission::Gaussian { means, .. } = part { means.len() } else { 0 }
}

fn build_part<'a>(part: &Emission, states: usize, arena: &'a Bump) -> Result<PartMut<'a>, Error> {
    let (kind, size): (&'static dyn Kind, usize) = match part {
        Emission::Categorical { symbols, .. } => (&Categorical, symbols.len()),
        Emission::Poisson { .. } => (&Poisson, 1),
        Emission::Mixture { weights, variances, .. } if variances.is_empty() => {
            (&FullMixture::KIND, weights[0].len())
        }
        Emission::Mixture { weights, .. } => (&Mixture::KIND, weights[0].len()),
        _ => (&Mixture::KIND, 1),
    };
    let sizes =
        Sizes { states: states as u16, features: part.columns().len() as u16, size: size as u16 };
    let parameters = [vec![1.0; unsaid_weights(part)], part.tables().concat()].concat();
    let storage = arena.alloc_slice_fill_default(PartMut::words(kind, sizes).ok_or(Error::Size)?);
    let mut built = PartMut::build(kind, sizes, &parameters, storage)?;
    if !part.ranges().is_empty() {
        built.set_ranges(part.ranges())?;
    }
    Ok(built)
}

fn has_parts(emission: &Emission) -> bool {
    matches!(
        emission,
        Emission::Poisson { .. } | Emission::Mixture { .. } | Emission::Product { .. }
    )
}

/// An emission's codebook, if it has one.
pub fn codebook<'a>(
    emission: &'a Emission,
    arena: &'a Bump,
) -> Result<Option<CodebookView<'a>>, Error> {
    let Emission::Codebook { centres, weights, ranges, .. } = emission else { return Ok(None) };
    let codebook =
        CodebookView::new(centres.len(), arena.alloc_slice_copy(&centres.concat()), weights)?;
    Ok(Some(if ranges.is_empty() { codebook } else { codebook.with_ranges(ranges)? }))
}

pub fn build<'a>(spec: &Spec, arena: &'a Bump) -> Result<Built<'a>, Error> {
    let (states, (symbols, probabilities)) = (spec.states.len(), spec.emission.symbol_table());
    let tables = Probabilities {
        symbols,
        start: &spec.start,
        transition: &spec.transition.concat(),
        emission: &probabilities.concat(),
    };
    let words = arena.alloc_slice_fill_default(sizes::model_words(states, symbols));
    let mut model = ModelMut::build(&tables, words)?;
    if !spec.end.is_empty() {
        model.chain.set_end(&spec.end)?;
    }
    let learnt = match &spec.emission {
        Emission::Gaussian { columns, means, variances, ranges, .. } => {
            let words =
                arena.alloc_slice_fill_default(sizes::gaussians_words(states, columns.len()));
            let given =
                GaussianParameters { means: &means.concat(), variances: &variances.concat() };
            let mut gaussians = GaussiansMut::build(states, columns.len(), given, words)?;
            if !ranges.is_empty() {
                gaussians.set_ranges(ranges)?;
            }
            Learnt::Gaussians(gaussians)
        }
        emission if has_parts(emission) => {
            let parts = emission.parts().iter().map(|part| build_part(part, states, arena));
            Learnt::Parts(arena.alloc_slice_fill_iter(parts.collect::<Result<Vec<_>, _>>()?))
        }
        _ => Learnt::Nothing,
    };
    Ok(Built { model, learnt })
}

/// Copies what training has changed back into the model that it was built from.
pub fn write_back(spec: &mut Spec, Built { model, learnt }: &Built) -> Result<(), Error> {
    let (states, model) = (spec.states.len(), model.view());
    let (mut transition, mut symbols) =
        (vec![0.0; states * states], vec![0.0; states * model.emission().symbols()]);
    model.probabilities(TablesMut {
        start: &mut spec.start,
        transition: &mut transition,
        emission: &mut symbols,
    })?;
    spec.transition = transition.chunks(states).map(<[f32]>::to_vec).collect();
    spec.end = model.chain().end().to_vec();
    match learnt {
        Learnt::Nothing => spec.emission.set_tables(&symbols),
        Learnt::Gaussians(gaussians) => {
            let GaussianParameters { means, variances } = gaussians.parameters();
            spec.emission.set_tables(means.iter().chain(variances))
        }
        Learnt::Parts(built) => {
            for ((part, _), built) in spec.emission.parts_mut().zip(built.iter()) {
                part.set_tables(&built.parameters()[unsaid_weights(part)..]);
            }
        }
    }
    Ok(())
}

/// The library's error for a model's chain or for `emission`, in the terms of its file.
fn explain(error: Error, spec: &Spec, emission: &Emission) -> anyhow::Error {
    let place = |table, row: usize| {
        let of_state = |what: &str| format!("the {what} row of state {:?}", spec.states[row]);
        match (table, emission) {
            (Table::Start, _) => ("\"start\"".to_owned(), spec.start.clone()),
            (Table::End, _) => ("\"end\"".to_owned(), spec.end.clone()),
            (Table::Transition, _) => (of_state("transition"), spec.transition[row].clone()),
            (_, Emission::Classifier { priors, .. }) => ("\"priors\"".to_owned(), priors.clone()),
            (_, Emission::Mixture { weights, .. }) => {
                (of_state("\"weights\""), weights[row].clone())
            }
            _ => (of_state("emission"), emission.symbol_table().1[row].clone()),
        }
    };
    let needs = |row: usize, what: &str| anyhow!("state {:?} needs {what}", spec.states[row]);
    match (error, emission) {
        (Error::Probability { table, row }, _) => {
            anyhow!("{} has an entry that is not a probability", place(table, row).0)
        }
        (Error::RowSum { table, row }, _) => {
            let (name, entries) = place(table, row);
            let sum = (entries.into_iter().map(f64::from).sum::<f64>() * 1e5).round() / 1e5;
            anyhow!(
                "{name} does not sum to 1: its sum is {}, and the tolerance is 0.01",
                sum as f32
            )
        }
        (_, Emission::Classifier { .. }) => {
            anyhow!("\"priors\" must be positive probabilities, and \"floor\" from 0 to 1")
        }
        (_, Emission::Codebook { .. }) => {
            anyhow!("\"centres\" must be finite, and \"weights\" from 1e-36 to 1e36")
        }
        (Error::Parameter { row }, Emission::Poisson { .. }) => {
            needs(row, "rates from 1e-30 to 1e9")
        }
        (Error::Parameter { row }, Emission::Mixture { variances, .. }) if variances.is_empty() => {
            needs(
                row,
                "finite means, and covariances that are symmetric and positive definite, with variances from 1e-36 to 1e36",
            )
        }
        (Error::Parameter { row }, _) => {
            needs(row, "finite means, and variances from 1e-36 to 1e36")
        }
        _ => error.into(),
    }
}

fn check_tables(spec: &Spec, arena: &Bump) -> Result<(), Error> {
    build(spec, arena)?;
    codebook(&spec.emission, arena)?;
    if let Emission::Classifier { columns, priors, floor, .. } = &spec.emission {
        write_classifier::<f32>(priors, *floor, columns.len(), &mut vec![0; 2 + priors.len()])?;
    }
    Ok(())
}

/// Checks a model's numbers, and names the state or the table of a fault.
pub fn check(spec: &Spec) -> Result<()> {
    let arena = Bump::new();
    for part in spec.emission.parts().iter().filter(|_| has_parts(&spec.emission)) {
        build_part(part, spec.states.len(), &arena)
            .map_err(|error| explain(error, spec, part))
            .with_context(|| format!("the part for {}", some_of(part.columns())))?;
    }
    check_tables(spec, &arena).map_err(|error| explain(error, spec, &spec.emission))?;
    ensure!(
        spec.end.is_empty() || fewest_rows(spec).is_some(),
        "no path leads from \"start\" to \"end\""
    );
    Ok(())
}
