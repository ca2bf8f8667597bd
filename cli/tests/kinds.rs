//! Counts, mixtures, full covariance, mixed sensors and fixed point, through the command.

mod harness;

use harness::{Folder, assert_has};
use serde_json::{Value, json};

fn model(emission: Value) -> String {
    let chain = [[0.97, 0.03], [0.05, 0.95]];
    json!({ "format": 2, "states": ["low", "high"], "start": [0.5, 0.5], "transition": chain, "emission": emission }).to_string()
}

fn poisson() -> Value {
    json!({ "kind": "poisson", "columns": ["few", "many"], "rates": [[0.5, 900], [3, 930]] })
}

fn mixture() -> Value {
    json!({ "kind": "mixture", "columns": ["x"], "weights": [[0.3, 0.7], [0.6, 0.4]],
        "means": [[[-6], [2]], [[-2], [8]]], "variances": [[[1], [0.5]], [[0.8], [2]]] })
}

fn full() -> Value {
    json!({ "kind": "mixture", "columns": ["u", "v"], "weights": [[1], [1]], "means": [[[0, 0]], [[1, 0]]],
        "covariances": [[[[4, 1.8], [1.8, 1]]], [[[4, -1.6], [-1.6, 1]]]] })
}

fn door() -> Value {
    json!({ "kind": "categorical", "columns": ["door"], "symbols": ["0", "1"], "probabilities": [[0.9, 0.1], [0.3, 0.7]] })
}

fn volts() -> Value {
    json!({ "kind": "gaussian", "columns": ["volts"], "means": [[1.2], [1.25]], "variances": [[0.0004], [0.0009]] })
}

/// A folder with true.json, and log.csv from it.
fn sampled(emission: Value, steps: usize) -> Folder {
    let folder = Folder::new();
    folder.write("true.json", model(emission));
    folder.run(&format!("sample true.json --steps {steps} -o log.csv"));
    folder
}

fn emission_of(folder: &Folder) -> Value {
    serde_json::from_str::<Value>(&folder.read("m.json")).unwrap()["emission"].take()
}

fn accuracy(folder: &Folder, arguments: &str) -> f64 {
    let report = folder.run(&format!("decode {arguments} --truth state")).err;
    report.split("accuracy ").nth(1).unwrap().split('%').next().unwrap().parse().unwrap()
}

/// Whether every number of `truth` is found, to a tenth. A mixture's components may come in either order.
fn is_recovered(found: &Value, truth: &Value) -> bool {
    match truth {
        Value::Number(truth) => {
            (found.as_f64().unwrap() - truth.as_f64().unwrap()).abs()
                <= 0.06 + 0.1 * truth.as_f64().unwrap().abs()
        }
        Value::Array(all) => all.iter().enumerate().all(|(at, own)| is_recovered(&found[at], own)),
        Value::Object(fields) if truth["weights"][0][1].is_number() => (0..2).all(|state| {
            let is_like = |order: [usize; 2]| {
                let mut tables = fields.iter().filter(|(_, table)| table[0].is_array());
                tables.all(|(name, table)| {
                    is_recovered(&json!(order.map(|k| &found[name][state][k])), &table[state])
                })
            };
            is_like([0, 1]) || is_like([1, 0])
        }),
        Value::Object(fields) => fields.iter().all(|(name, own)| is_recovered(&found[name], own)),
        _ => found == truth,
    }
}

#[test]
fn each_kind_is_recovered_from_its_own_samples_with_labels_and_without() {
    for (truth, flags) in [
        (poisson(), "few,many --emission poisson"),
        (mixture(), "x --mixtures 2"),
        (full(), "u,v --covariance full"),
        (
            json!([volts(), door(), poisson()]),
            "volts,door,few,many --emission few=poisson --emission many=poisson",
        ),
    ] {
        let folder = sampled(truth.clone(), 6000);
        // The labels' order is the model's, and found states come in that order too.
        folder.write("log.csv", folder.read("log.csv").replace("low", "0").replace("high", "1"));
        for how in ["--state state", "--states 2"] {
            folder.run(&format!("train log.csv {how} --observe {flags} -o m.json"));
            let found = emission_of(&folder);
            assert!(is_recovered(&found, &truth), "{how} {flags}: {found}");
            assert_has(&folder.run("show m.json").out, &["stationary", "flash for the filter"]);
        }
    }
}

#[test]
fn each_column_gets_its_kind_and_keeps_its_place() {
    let mode = json!({ "kind": "categorical", "columns": ["mode"], "symbols": ["eco", "boost"], "probabilities": [[0.8, 0.2], [0.1, 0.9]] });
    let folder = sampled(json!([volts(), door(), mode, mixture()]), 1500);
    let kinds = |flags: &str| {
        let said = folder.run(&format!("train log.csv --state state{flags} -o m.json")).err;
        let each = emission_of(&folder)
            .as_array()
            .unwrap()
            .iter()
            .map(|part| format!("{} {}", part["kind"], part["columns"]))
            .collect::<Vec<_>>();
        (each.join(" ").replace('"', ""), said)
    };
    let (parts, said) = kinds("");
    assert_eq!(parts, "gaussian [volts] categorical [door] categorical [mode] gaussian [x]");
    assert_has(&said, &["Learning volts, x as measurements; door, mode as symbols"]);
    assert_eq!(
        kinds(" --emission door=gaussian").0,
        "gaussian [volts,door] categorical [mode] gaussian [x]"
    );
    let (parts, said) = kinds(" --mixtures 2");
    assert_eq!(parts, "mixture [volts,x] categorical [door] categorical [mode]");
    assert_has(&said, &["in this order: volts, x, door, mode"]);
    assert!(accuracy(&folder, "m.json log.csv --plot p.svg") > 99.0);
    assert_has(&folder.read("p.svg"), &["boost"]);

    folder.write("dirty.csv", "volts,door,mode,x\n1.2,-999,eco,2\n,,boost,\n65535,1,,8\n");
    let said = folder.run("decode m.json dirty.csv");
    assert_eq!(said.out.lines().count(), 4);
    assert_has(&said.err, &["\"door\" has 1 reading outside", "\"volts\" has 1 reading outside"]);
    for (flags, cause) in [
        ("--emission volts=poisson", "whole number"),
        ("--emission amps=poisson", "not one of the observed columns"),
        ("--observe door,mode --mixtures 2", "are for Gaussians"),
        ("--observe volts,x --symbols 4 --emission x=gaussian", "reads every column"),
    ] {
        folder.refuses(&format!("train log.csv --state state {flags} -o m.json"), &[cause]);
    }
}

#[test]
fn full_covariance_survives_copied_columns_and_few_rows() {
    let folder = sampled(full(), 400);
    let copied =
        |line: &str| format!("{line},{}\n", line.rsplit(',').next().unwrap().replace('v', "w"));
    let log = Vec::from_iter(folder.read("log.csv").lines().map(copied));
    for rows in [400, 4] {
        folder.write("copy.csv", log[..=rows].concat());
        let said = folder.run("train copy.csv --observe u,v,w --states 2 --mixtures 2 --covariance full -o m.json").err;
        assert_eq!(said.contains("too few rows"), rows == 4, "{said}");
        let score = folder.run("score m.json copy.csv").out;
        assert!(score.trim().rsplit(',').next().unwrap().parse::<f32>().unwrap().is_finite());
    }
}

#[test]
fn a_component_without_data_keeps_its_place_and_loses_its_weight() {
    let (folder, mut start) = (sampled(mixture(), 1000), mixture());
    start["means"][0][0] = json!([-500]);
    folder.write("start.json", model(start));
    folder.run("train log.csv --from start.json --state state -o m.json");
    let found = emission_of(&folder);
    assert_eq!(
        (&found["means"][0][0], &found["variances"][0][0]),
        (&json!([-500.0]), &json!([1.0]))
    );
    assert!((1e-6..1e-3).contains(&found["weights"][0][0].as_f64().unwrap()), "{found}");
}

#[test]
fn a_classifier_may_give_one_output_or_bytes() {
    let classifier = json!({ "kind": "classifier", "columns": ["p_high"], "priors": [0.5, 0.5] });
    let folder = sampled(classifier, 800);
    let rewritten =
        |header: &str, cells: fn(f64) -> String| {
            let rows = folder.read("log.csv");
            let rows = rows.lines().skip(1).filter_map(|row| row.split_once(','));
            folder.write(
                "new.csv",
                String::from_iter([format!("state,{header}\n")].into_iter().chain(
                    rows.map(|(state, p)| format!("{state},{}\n", cells(p.parse().unwrap()))),
                )),
            );
        };
    type Cells = fn(f64) -> String;
    let forms: [(&str, Cells); 6] = [
        ("p_high", |p| p.to_string()),
        ("high", |p| format!("{:.0}", 255.0 * p)),
        ("high,low", |p| format!("{:.0},{:.0}", 255.0 * p - 128.0, 127.0 - 255.0 * p)),
        ("high,low", |p| format!("{:.0},{:.0}", 32767.0 * p, 32767.0 - 32767.0 * p)),
        ("high,low", |p| format!("{:.0},{:.0}", 65535.0 * p - 32768.0, 32767.0 - 65535.0 * p)),
        ("low,high", |p| format!("{:.0},{:.0}", 255.0 - 255.0 * p, 255.0 * p)),
    ];
    let mut first = None;
    for (header, cells) in forms {
        rewritten(header, cells);
        folder.run("train new.csv --state state --emission classifier -o m.json");
        let own = accuracy(&folder, "m.json new.csv");
        // Unsmoothed, these outputs are right 5 times in 6. Every form of them does as well as the first.
        assert!(own > 90.0 && (own - *first.get_or_insert(own)).abs() <= 0.5, "{header}: {own}");
    }
    folder.run("export m.json -o m.h");
    assert_has(&folder.read("m.h"), &["const uint8_t reading[M_FEATURES]"]);
    rewritten("low,high", |p| format!("{},{p}", 1.0 - p));
    folder.refuses("decode m.json new.csv", &["not a whole number from 0 to 255"]);
    rewritten("high", |p| format!("{:.0}", 100.0 * p));
    folder.refuses("train new.csv --state state --emission classifier -o m.json", &["percentages"]);
    rewritten("high,low", |p| format!("{:.0},{:.0}", 1000.0 * p, 1000.0 - 1000.0 * p));
    folder.refuses("train new.csv --state state --emission classifier -o m.json", &["from 0 to 1"]);
}

#[test]
fn a_log_in_volts_decodes_in_fixed_point_as_in_floating_point() {
    let folder = sampled(json!([volts(), door()]), 2000);
    let rounded = |cell: &str| {
        cell.parse::<f64>().map_or(cell.into(), |x| {
            if cell.contains('.') { format!("{x:.3}") } else { cell.into() }
        })
    };
    let log = String::from_iter(
        folder
            .read("log.csv")
            .lines()
            .map(|row| Vec::from_iter(row.split(',').map(rounded)).join(",") + "\n"),
    );
    folder.write("log.csv", log.clone());
    folder.write("wild.csv", log + "low,3e9,1\nlow,-3e9,0\nlow,,\n");
    folder.refuses("decode true.json log.csv --fixed-point", &["\"volts\"", "resolution"]);
    for flags in ["--observe volts,door", "--observe volts", "--observe volts --symbols 8"] {
        folder.run(&format!("train log.csv --state state {flags} -o m.json"));
        assert_has(&folder.run("export m.json --fixed-point -o m.h").err, &["0.001 for volts"]);
        assert_has(&folder.read("m.h"), &["#define M_RESOLUTION_VOLTS 0.001\n"]);
        for method in ["viterbi", "stream", "filter"] {
            let [floats, fixed] = ["", " --fixed-point"].map(|how| {
                folder.run(&format!("decode m.json wild.csv --surprise --method {method}{how}")).out
            });
            let (mut differing, mut sum) = (0, 0.0);
            for (floats, fixed) in floats.lines().zip(fixed.lines()).skip(1) {
                let [floats, fixed] = [floats, fixed].map(|row| Vec::from_iter(row.split(',')));
                let gaps =
                    Vec::from_iter(floats.iter().zip(&fixed).skip(1).map(|(a, b)| {
                        (a.parse::<f64>().unwrap() - b.parse::<f64>().unwrap()).abs()
                    }));
                let (surprise, beliefs) = gaps.split_last().unwrap();
                assert!(beliefs.iter().all(|&gap| gap < 2e-3), "{flags} {floats:?} {fixed:?}");
                (differing, sum) = (differing + usize::from(floats[0] != fixed[0]), sum + surprise);
            }
            assert!(differing <= 2 && sum < 0.001 * 2000.0, "{flags} {method}: {differing} {sum}");
        }
    }
    folder.refuses(
        "decode m.json log.csv --fixed-point --method posterior",
        &["no fixed-point form"],
    );
}

#[test]
fn faults_and_kinds_without_a_fixed_point_form_are_named() {
    let folder = Folder::new();
    for (emission, name) in [
        (poisson(), "poisson"),
        (json!([door(), mixture()]), "mixture"),
        (json!([door(), full()]), "full-covariance"),
    ] {
        folder.write("m.json", model(emission));
        folder.refuses(
            "export m.json --fixed-point -o m.h",
            &[&format!("{name} emissions need floating point")],
        );
    }
    for (mut part, place, value, cause) in [
        (poisson(), "/rates/1/0", json!(-1), "state \"high\" needs rates"),
        (mixture(), "/weights/0/0", json!(0.2), "its sum is 0.9, and the tolerance is 0.01"),
        (mixture(), "/means/1", json!([[1]]), "as there are components"),
        (full(), "/covariances/1/0", json!([[1, 2], [2, 1]]), "positive definite"),
        (door(), "/columns/0", json!("volts"), "two columns are called"),
    ] {
        *part.pointer_mut(place).unwrap() = value;
        folder.write("m.json", model(json!([volts(), part])));
        folder.refuses("show m.json", &[cause]);
    }
}

#[test]
fn a_banks_models_may_have_different_numbers_of_components() {
    let folder = Folder::new();
    let mixture_of = |weights: Value, means: Value, variances: Value| {
        let emission = json!({ "kind": "mixture", "columns": ["x"], "weights": [weights], "means": [means], "variances": [variances] });
        json!({ "states": ["only"], "start": [1], "transition": [[1]], "emission": emission })
    };
    let one = mixture_of(json!([1]), json!([[0]]), json!([[1]]));
    let two = mixture_of(json!([0.5, 0.5]), json!([[-9], [9]]), json!([[1], [1]]));
    let bank = json!({ "format": 2, "classes": ["one", "two"], "models": [one, two] });
    folder.write("m.json", bank.to_string());
    folder.write("log.csv", "take,x\na,0\nb,9\n");
    let said = folder.run("score m.json log.csv --sequence take");
    assert_has(&said.out, &["a,-0.91893", ",one\nb,-1.61208", ",two\n"]);
}

#[test]
fn a_bank_may_have_both_diagonal_and_full_covariance() {
    let folder = Folder::new();
    let mixture_with = |field: &str, spread: Value| {
        let emission = json!({ "kind": "mixture", "columns": ["x", "y"], "weights": [[1]], "means": [[[0, 0]]], field: [[spread]] });
        json!({ "states": ["only"], "start": [1], "transition": [[1]], "emission": emission })
    };
    let diagonal = mixture_with("variances", json!([1, 4]));
    let full = mixture_with("covariances", json!([[1, 0.8], [0.8, 1]]));
    let bank = json!({ "format": 2, "classes": ["diagonal", "full"], "models": [diagonal, full] });
    folder.write("m.json", bank.to_string());
    folder.write("log.csv", "take,x,y\na,1,-2\nb,0,0\n");
    let said = folder.run("score m.json log.csv --sequence take");
    assert_has(&said.out, &["a,-3.53102", ",diagonal\nb,-1.32705", ",full\n"]);
    folder.run("export m.json -o m.h");
}
