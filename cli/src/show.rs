//! `uhmm show`.

use crate::input::read_model;
use crate::output::{aligned, check_other_output, replace_file};
use anyhow::Result;
use std::fmt::Write as _;
use std::io::Write;
use std::path::PathBuf;
use uhmm::raw::sizes;
use uhmm_trainer::export::{Footprint, StreamFootprint, footprint};
use uhmm_trainer::kinds::{Part, Table};
use uhmm_trainer::model::{Alarm, Limits, ModelFile, Monitor, Rejection, Spec, Spotting, Watch};
use uhmm_trainer::sample::stationary;
use uhmm_trainer::text::{count, percent, printable};

#[derive(clap::Args)]
pub struct Arguments {
    /// The model file, from `uhmm train`
    #[arg(value_name = "MODEL.json")]
    model: PathBuf,
    /// Also write a state diagram, for Graphviz
    #[arg(long, value_name = "FILE")]
    graphviz: Option<PathBuf>,
}

/// Up to four decimals, and fewer where there are digits before the point.
fn number(value: f32) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size if !(1e-3..1e9).contains(&size) => format!("{value:.1e}"),
        size => format!("{value:.*}", (3 - size.log10().floor() as i32).clamp(0, 4) as usize),
    }
}

fn table(Table { title, columns, names, rows }: &Table) -> String {
    let body = names.iter().zip(rows).map(|(name, row)| {
        [name.clone()].into_iter().chain(row.iter().copied().map(number)).collect()
    });
    let header = [vec![String::new()], columns.to_vec()].concat();
    format!(
        "{}\n{}\n\n",
        printable(title),
        aligned(&[header].into_iter().chain(body).collect::<Vec<_>>())
    )
}

fn describe_part(part: &Part, states: &[String]) -> String {
    part.describe(states).iter().chain(&ranges(part)).map(table).collect()
}

fn describe_monitor(monitor: &Monitor, spec: &Spec) -> String {
    let heads = ["", "offset", "its CUSUM", "allowance", "residual", "its CUSUM", "allowance"];
    let limits = |own: Option<Limits>| {
        own.map_or(["-"; 3].map(String::from), |own| {
            [own.single, own.sum, own.allowance].map(number)
        })
    };
    let row = |(name, own): (&String, &Watch)| {
        [&[name.clone()][..], &limits(own.level), &limits(Some(own.residual))].concat()
    };
    let rows = spec.emission.columns().iter().zip(&monitor.columns).map(row);
    let rows = Vec::from_iter([heads.map(String::from).to_vec()].into_iter().chain(rows));
    format!(
        "The monitor's limits, in standard deviations, for a false alarm rate of {}\n{}\n\n",
        percent(monitor.rate.into()),
        aligned(&rows)
    )
}

/// A sequence that ends has no long run, and so a bank's models are not `endless`.
fn describe(spec: &Spec, endless: bool) -> Result<String> {
    let states = &spec.states;
    let mut rows = vec![["", "start", "expected dwell, in rows"].map(String::from).to_vec()];
    let stride = spec.stride() as f32;
    for (state, (name, row)) in states.iter().zip(&spec.transition).enumerate() {
        // From what leaves, because 1 less what stays has few digits left.
        let leaves: f32 = row
            .iter()
            .enumerate()
            .filter(|&(next, _)| next != state)
            .map(|(_, probability)| probability)
            .sum();
        let dwell = if leaves == 0.0 {
            "for ever".into()
        } else {
            number(stride * (leaves + row[state]) / leaves)
        };
        rows.push(vec![name.clone(), number(spec.start[state]), dwell]);
    }
    let ends = ["end".into()].into_iter().chain(spec.end.iter().copied().map(number));
    rows.iter_mut()
        .zip(ends)
        .filter(|_| !spec.end.is_empty())
        .for_each(|(row, end)| row.insert(2, end));
    if endless {
        let shares = stationary(spec)?
            .into_iter()
            .map(|share| number(if share < 1e-20 { 0.0 } else { share }));
        rows.iter_mut()
            .zip(["stationary".into()].into_iter().chain(shares))
            .for_each(|(row, share)| row.push(share));
    }
    let chain = format!(
        "States\n{}\n\n{}",
        aligned(&rows),
        table(&Table::new(
            "Transitions, from each row to each column",
            states,
            states,
            &spec.transition
        ))
    );
    let alarm = spec.alarm.map(|Alarm { surprise, rate, .. }| {
        format!("The alarm threshold is a surprise (-ln p of a reading) of {surprise} nats, for a false alarm rate of {}.\n\n", percent(rate.into()))
    });
    Ok(chain
        + &String::from_iter(
            spec.emission
                .parts()
                .iter()
                .map(|part| describe_part(part, states))
                .chain(alarm)
                .chain(spec.monitor.as_ref().map(|own| describe_monitor(own, spec))),
        ))
}

fn ranges(part: &Part) -> Option<Table> {
    let [least, greatest] =
        [0, 1].map(|end| part.ranges().iter().map(|range| range[end]).collect());
    let all =
        [("least", least), ("greatest", greatest), ("resolution", part.resolutions().to_vec())];
    let (names, rows): (Vec<_>, Vec<_>) = all
        .into_iter()
        .filter(|(_, row)| !row.is_empty())
        .map(|(name, row)| (name.to_owned(), row))
        .unzip();
    (!rows.is_empty()).then(|| Table::new("Valid readings", part.columns(), &names, &rows))
}

/// The sizes of the exported tables, and of structs and buffers, on a 32-bit core. tests/commands.rs
/// checks them with a C compiler.
fn memory(file: &ModelFile) -> Result<String> {
    let row = |name: &str, bytes: usize, each: usize| {
        let each = if each > 0 { format!("+ {each} per step") } else { String::new() };
        vec![name.to_owned(), bytes.to_string(), each]
    };
    let (mut rows, Footprint { streams, general }) = (Vec::new(), footprint(file, false)?);
    let name = |job| format!("{job:?}").to_lowercase();
    for StreamFootprint { job, flash, ram } in streams {
        let stream = name(job);
        rows.push(row(&format!("flash for the {stream}"), flash, 0));
        rows.push(row(&format!("RAM for the {stream}"), ram, 0));
    }
    rows.extend(file.is_plain().then(|| row("flash for the general calls", general, 0)));
    if let Ok(Footprint { streams, general }) = footprint(file, true) {
        if file.emission().symbol_count() > 0 && file.is_plain() {
            rows.push(row("or with --fixed-point", general, 0));
        }
        for StreamFootprint { job, flash, ram } in streams {
            let stream = name(job);
            rows.push(row(&format!("fixed-point {stream}'s flash"), flash, 0));
            rows.push(row(&format!("fixed-point {stream}'s RAM"), ram, 0));
        }
    }
    let (n, bytes) =
        (file.models.iter().map(|spec| spec.states.len()).max().unwrap_or(0), |words| {
            4 * words + 3
        });
    let general = [
        row("RAM for the likelihood", bytes(sizes::likelihood_words(n)), 0),
        row("RAM for Viterbi and its path", bytes(sizes::viterbi_words(n)), n + 1),
        row("RAM for posteriors", bytes(sizes::posteriors_words(n, 0)), 8 * n),
    ];
    rows.extend(general.into_iter().filter(|_| file.is_plain()));
    Ok(format!(
        "Bytes on a 32-bit core, without the library's code and stack\n{}\n",
        aligned(&rows)
    ))
}

/// A Graphviz string that shows exactly this text.
fn quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        printable(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
    )
}

/// The chain, or a bank's chains, for Graphviz.
pub fn diagram(file: &ModelFile) -> Result<String> {
    let mut dot =
        String::from("digraph uhmm {\n  rankdir=LR;\n  node [shape=box, style=rounded];\n");
    for (index, spec) in file.models.iter().enumerate() {
        if let Some(class) = file.classes.get(index) {
            writeln!(dot, "  subgraph cluster_{index} {{\n  label={};", quoted(class))?;
        }
        writeln!(dot, "  start_{index} [shape=point];")?;
        for (state, (name, row)) in spec.states.iter().zip(&spec.transition).enumerate() {
            writeln!(dot, "  s{index}_{state} [label={}];", quoted(name))?;
            let entering = [(format!("start_{index}"), state, spec.start[state])].into_iter();
            let leaving = row
                .iter()
                .enumerate()
                .map(|(next, &probability)| (format!("s{index}_{state}"), next, probability));
            for (from, to, probability) in entering.chain(leaving).filter(|edge| edge.2 > 0.0) {
                writeln!(
                    dot,
                    "  {from} -> s{index}_{to} [label=\"{}\", penwidth={:.2}];",
                    number(probability),
                    0.5 + 2.0 * probability
                )?;
            }
        }
        dot += if file.is_bank() { "  }\n" } else { "" };
    }
    Ok(dot + "}\n")
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let file = read_model(&arguments.model)?;
    if let Some(path) = &arguments.graphviz {
        check_other_output(path, &[&arguments.model], "a diagram")?;
        replace_file(path, &diagram(&file)?)?;
    }
    show(&file, out)
}

/// Writes the tables, the dwell times and the memory needs.
pub fn show(file: &ModelFile, out: &mut dyn Write) -> Result<()> {
    let emission = file.emission();
    let what = if let Some(spotting) = &file.spotter {
        format!("A spotter of {} and a background", count(spotting.lengths.len(), "gesture"))
    } else if file.is_bank() {
        format!("A bank of {}", count(file.models.len(), "model"))
    } else {
        format!("A model of {}", count(file.models[0].label_names().len(), "state"))
    };
    writeln!(
        out,
        "{what}, with {} emissions on {}\n",
        emission.kind(),
        printable(&file.reads().columns().join(", "))
    )?;
    for sentence in file.models[0].structure_in_words() {
        writeln!(out, "{}\n", printable(&sentence))?;
    }
    for part in file.reads().parts().iter().filter(|_| file.models[0].front_end.is_some()) {
        write!(out, "{}", String::from_iter(ranges(part).iter().map(table)))?;
    }
    if let Some(rules @ Spotting { price, wait, lengths, .. }) = &file.spotter {
        let stride = file.models[0].stride();
        let title = format!(
            "An event must score over its price, {price} nats by default, and stay the best match for {}",
            count(*wait as usize * stride, "row")
        );
        let rows = Vec::from_iter(lengths.iter().enumerate().map(|(class, [fewest, most])| {
            vec![
                (*fewest as usize * stride).to_string(),
                (*most as usize * stride).to_string(),
                number(price * rules.share(class)),
            ]
        }));
        let named =
            file.classes.iter().zip(rows).map(|(class, row)| [vec![class.clone()], row].concat());
        let rows = Vec::from_iter(
            [["", "fewest rows", "most rows", "price"].map(String::from).to_vec()]
                .into_iter()
                .chain(named),
        );
        writeln!(out, "{title}\n{}\n", aligned(&rows))?;
    }
    if let Some(Rejection { lead, score }) = file.rejection {
        let [lead, score] = [lead, score].map(number);
        writeln!(
            out,
            "A sequence is accepted if its log-likelihood per row is at least {score} nats, and leads that of the catch-all filler model by at least {lead}.\n"
        )?;
    }
    if let Some(Part::Codebook(codebook)) = emission.only() {
        write!(out, "{}", table(&codebook.describe_centres()))?;
    }
    for (index, spec) in file.models.iter().enumerate() {
        if let Some(class) = file.classes.get(index) {
            writeln!(out, "== Class {}\n", printable(class))?;
        }
        write!(out, "{}", describe(spec, !file.is_bank())?)?;
    }
    Ok(write!(out, "{}", memory(file)?)?)
}
