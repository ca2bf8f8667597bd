//! The figures of a comparison with the truth, several logs, and patterns of columns.

mod harness;

use harness::{Folder, assert_has};
use serde_json::{Value, json};
use std::ops::Range;
use uhmm::Random;

/// A log in which pump.json finds the states `given`, beside the `truth`. In each, 0 is idle and 1 is busy.
fn log(given: &str, truth: &str) -> String {
    let row = |(given, truth): (char, char)| {
        let label = match truth {
            '0' => "idle",
            '1' => "busy",
            _ => "",
        };
        format!("{},{label}\n", if given == '0' { "hum" } else { "roar" })
    };
    format!("sound,mode\n{}", String::from_iter(given.chars().zip(truth.chars()).map(row)))
}

fn report(folder: &Folder, command: &str) -> Value {
    folder.run(&format!("{command} --report r.json"));
    serde_json::from_str(&folder.read("r.json")).unwrap()
}

#[test]
fn a_flicker_costs_more_by_events_than_by_rows() {
    let folder = Folder::new();
    folder.write("a.csv", log("00000001001111111110", "0000000000111111111."));
    let said = folder.run("decode pump.json a.csv --truth mode").err;
    assert_has(&said, &["macro-F1 0.947", "By events, F1 0.667: hits 2, misses 0, false alarms 2"]);
    let figures = report(&folder, "decode pump.json a.csv --truth mode");
    assert_eq!(figures["count"], 19);
    assert_eq!(figures["accuracy"], 18.0 / 19.0);
    assert_eq!(figures["changes"], json!({ "given": 3, "true": 1 }));
    assert_eq!(
        figures["labels"]["busy"],
        json!({ "hits": 9, "misses": 0, "false_alarms": 1, "f1": 18.0 / 19.0 })
    );
}

#[test]
fn the_hits_are_those_of_comparing_every_pair_of_runs() {
    let (folder, mut random) = (Folder::new(), Random::new(3));
    let mut path = || {
        let runs = (0..300)
            .map(|run| ["0", "1"][run % 2].repeat(1 + (9.0 * random.uniform().powi(2)) as usize));
        String::from_iter(runs)[..900].to_owned()
    };
    let runs = |path: &str| {
        let each = path.as_bytes().chunk_by(|a, b| a == b).scan(0..0, |rows, run| {
            *rows = rows.end..rows.end + run.len();
            Some((run[0], rows.clone()))
        });
        Vec::from_iter(each)
    };
    let is_hit = |a: &Range<usize>, b: &Range<usize>| {
        2 * a.end.min(b.end).saturating_sub(a.start.max(b.start))
            > a.end.max(b.end) - a.start.min(b.start)
    };
    for _ in 0..5 {
        let (given, truth) = (path(), path());
        let found = runs(&given);
        let hits = runs(&truth)
            .iter()
            .filter(|a| found.iter().any(|b| a.0 == b.0 && is_hit(&a.1, &b.1)))
            .count();
        folder.write("a.csv", log(&given, &truth));
        let figures = report(&folder, "decode pump.json a.csv --truth mode");
        assert_eq!(figures["events"]["hits"], hits);
        assert_eq!(figures["events"]["false_alarms"], found.len() - hits);
    }
}

#[test]
fn several_logs_are_decoded_apart_and_judged_together() {
    let folder = Folder::new();
    folder.write("a.csv", log("001", "001"));
    folder.write("b.csv", log("10", "11"));
    for method in ["viterbi", "stream"] {
        let command =
            format!("decode pump.json a.csv b.csv --truth mode --method {method} --plot p.svg");
        assert_eq!(
            folder.run(&command).out,
            "state,log\nidle,a.csv\nidle,a.csv\nbusy,a.csv\nbusy,b.csv\nidle,b.csv\n"
        );
        let figures = report(&folder, &command);
        assert_eq!((&figures["accuracy"], &figures["events"]["hits"]), (&json!(0.8), &json!(2)));
    }
    folder.refuses("decode pump.json a.csv b.csv -o b.csv", &["an input too"]);
    folder.refuses("decode pump.json a.csv --truth mode --report pump.json", &["an input too"]);
    folder.refuses("decode pump.json a.csv --truth mode --report r.txt -o r.txt", &["both name"]);
}

#[test]
fn a_bank_and_a_spotter_report_their_figures() {
    let (folder, mut random) = (Folder::new(), Random::new(1));
    let row = |row: usize| {
        let (level, class) =
            if row % 50 < 40 { (0.0, "none") } else { (5.0 + (row % 10) as f32, "rise") };
        format!("{:.2},{class}\n", level + random.uniform())
    };
    folder.write("a.csv", format!("x,g\n{}", String::from_iter((0..500).map(row))));
    folder.run("train a.csv --class g --background none -o m.json");
    let spotted = report(&folder, "spot m.json a.csv --truth g");
    assert_eq!(spotted["events"], json!({ "hits": 10, "misses": 0, "false_alarms": 0, "f1": 1.0 }));
    assert!(spotted["delay"]["median"].is_i64());
    let scored = report(&folder, "score m.json a.csv --truth g");
    assert_eq!((&scored["count"], &scored["macro_f1"]), (&json!(20), &json!(1.0)));
}

#[test]
fn a_pattern_observes_the_columns_that_fit_it() {
    let folder = Folder::new();
    folder.write("a.csv", "c1,x*,C2,class,acc_x\n0.1,1.5,0.2,a,3.5\n0.4,1.1,0.3,b,3.1\n");
    for (list, columns) in [
        ("c*", json!(["c1", "C2"])),
        ("*_x,C2,c*", json!(["acc_x", "C2", "c1"])),
        ("x*", json!(["x*"])),
    ] {
        folder.run(&format!("train a.csv --state class --observe {list} -o m.json"));
        let model: Value = serde_json::from_str(&folder.read("m.json")).unwrap();
        assert_eq!(model["emission"]["columns"], columns);
    }
    folder
        .refuses("train a.csv --state class --observe z* -o m.json", &["no column matches \"z*\""]);
}
