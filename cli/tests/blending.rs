//! Training on from a model that says what it rests on.

mod harness;

use harness::{Folder, assert_has};
use serde_json::Value;
use uhmm::Random;

/// Visits of 40 rows to states at 0 and at 4, plus an `offset`.
fn log(rows: usize, offset: f32, deviation: f32) -> String {
    let mut random = Random::new(rows as u64);
    let row = |t: usize| {
        let (state, noise) = (t / 40 % 2, (0..12).map(|_| random.uniform()).sum::<f32>() - 6.0);
        format!("{:.3},s{state}\n", 4.0 * state as f32 + offset + deviation * noise)
    };
    "x,mode\n".to_owned() + &String::from_iter((0..rows).map(row))
}

struct Models {
    old: Value,
    new: Value,
    said: String,
}

fn train_on(log_text: String, flags: &str) -> Models {
    let folder = Folder::new();
    folder.write("first.csv", log(4000, 0.0, 1.0));
    folder.run("train first.csv --state mode --plain -o old.json");
    folder.write("later.csv", log_text);
    let said = folder.run(&format!("train later.csv --from old.json {flags} -o new.json")).err;
    folder.run("export new.json --replaces old.json -o new.uhmm");
    let [old, new] =
        ["old.json", "new.json"].map(|name| serde_json::from_str(&folder.read(name)).unwrap());
    Models { old, new, said }
}

#[track_caller]
fn assert_near(model: &Value, table: &str, expected: f64, tolerance: f64) {
    let found = model["emission"][table][0][0].as_f64().unwrap();
    assert!((found - expected).abs() < tolerance, "{table}: {found} for {expected}");
}

#[test]
fn a_short_labelled_log_moves_only_the_means() {
    let Models { old, new, said } = train_on(log(40, 1.0, 0.01) + "65535,s0\n", "--state mode");
    assert_has(&said, &["Updated only the means, from 40 labelled steps"]);
    // A quarter of a visit is 10 rows.
    assert_near(&new, "means", 40.0 / 50.0, 0.02);
    assert_eq!(new["emission"]["means"][1], old["emission"]["means"][1]);
    assert_eq!(new["emission"]["variances"], old["emission"]["variances"]);
    assert!(["transition", "alarm", "rests_on"].iter().all(|own| new[own] == old[own]));
}

#[test]
fn a_long_labelled_log_is_pooled() {
    let Models { new, said, .. } = train_on(log(4000, 1.0, 2.0), "--state mode");
    assert_has(&said, &["updated the model of --from"]);
    assert_near(&new, "means", 1.0, 0.15);
    assert_near(&new, "variances", (1.0 + 4.0) / 2.0, 0.2);
    assert_eq!(new["rests_on"][0], 4000.0);
}

#[test]
fn a_log_without_labels_counts_as_a_quarter_and_leaves_an_absent_state_alone() {
    let rows = String::from_iter((0..2000).map(|t| format!("{}\n", 0.4 + 0.2 * (t % 2) as f32)));
    let Models { old, new, .. } = train_on(format!("x\n{rows}"), "--seed 0");
    assert_near(&new, "means", 0.5 * 500.0 / 2500.0, 0.05);
    assert_near(&new, "variances", 0.8, 0.06);
    assert_eq!(new["emission"]["means"][1], old["emission"]["means"][1]);
    assert_eq!(new["alarm"], old["alarm"]);
}

#[test]
fn no_pseudocount_gives_the_textbook() {
    let Models { new, .. } = train_on(log(160, 1.0, 0.1), "--state mode --pseudocount 0");
    assert_near(&new, "means", 1.0, 0.05);
    assert_near(&new, "variances", 0.01, 0.005);
}

#[test]
fn what_a_model_rests_on_is_checked() {
    let folder = Folder::new();
    folder.write("log.csv", log(160, 0.0, 1.0));
    folder.run("train log.csv --state mode --plain -o m.json");
    assert_has(&folder.run("show m.json").out, &["s0"]);
    folder.write("m.json", folder.read("m.json").replace("[80.0, 80.0]", "[80.0, -1]"));
    folder.refuses("train log.csv --from m.json -o new.json", &["\"rests_on\" is from 0"]);
}

#[test]
fn a_recalibrated_sensor_is_followed() {
    assert_near(&train_on(log(80, 100.0, 1.0), "--state mode").new, "means", 100.0, 0.5);
    let Models { new, said, .. } = train_on(log(1000, 100.0, 0.1), "--state mode");
    assert_has(&said, &["old estimates were replaced"]);
    assert_near(&new, "variances", 0.01, 0.003);
}

#[test]
fn a_short_log_leaves_the_rules_of_a_spotter_and_its_thresholds() {
    let folder = Folder::new();
    folder.write("first.csv", log(2400, 0.0, 1.0));
    folder.write("later.csv", log(160, 0.2, 1.0));
    folder.run(
        "train first.csv --class mode --background s0 --states 2 --left-right --plain -o old.json",
    );
    folder.run("train later.csv --class mode --from old.json -o new.json");
    let [old, new]: [Value; 2] =
        ["old.json", "new.json"].map(|name| serde_json::from_str(&folder.read(name)).unwrap());
    assert!(
        ["spotter", "rejection"].iter().all(|own| old[own].is_object() && new[own] == old[own])
    );
    assert_ne!(new["models"], old["models"]);
}
