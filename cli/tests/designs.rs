//! The features, phases and durations that training chooses, and the flags that fix them.

mod harness;

use harness::{Folder, assert_has};
use serde_json::Value;
use uhmm::Random;

fn normal(random: &mut Random) -> f32 {
    (0..12).map(|_| random.uniform()).sum::<f32>() - 6.0
}

/// A log of `x` and `mode`. `visit` gives each one's label and rows, and `value` a reading so far through it.
fn log(
    seed: u64,
    visits: usize,
    visit: impl Fn(usize, &mut Random) -> (&'static str, usize),
    value: impl Fn(&str, usize, &mut Random) -> f32,
) -> String {
    let (mut random, mut text) = (Random::new(seed), String::from("x,mode\n"));
    for index in 0..visits {
        let (label, rows) = visit(index, &mut random);
        text.extend(
            (0..rows).map(|row| format!("{:.2},{label}\n", value(label, row, &mut random))),
        );
    }
    text
}

/// Two motors with the same level and the same spread, at different speeds.
fn motors(seed: u64) -> String {
    let visit = |index, random: &mut Random| {
        (["slow", "fast"][index % 2], 150 + (200.0 * random.uniform()) as usize)
    };
    log(seed, 16, visit, |label, row, random| {
        10.0 * (row as f32 * if label == "slow" { 0.5 } else { 1.3 }).sin() + normal(random)
    })
}

/// Two sounds that are alike, which only the gaps between them tell apart.
fn beats(seed: u64) -> String {
    let visit = |index, random: &mut Random| {
        let (label, rows) = [("first", 4), ("short", 7), ("second", 4), ("long", 16)][index % 4];
        (label, rows + (3.0 * random.uniform()) as usize)
    };
    log(seed, 240, visit, |label, _, random| {
        normal(random) + if ["first", "second"].contains(&label) { 2.0 } else { 0.0 }
    })
}

/// A folder with train.csv and test.csv.
fn folder(log: fn(u64) -> String) -> Folder {
    let folder = Folder::new();
    folder.write("train.csv", log(1));
    folder.write("test.csv", log(2));
    folder
}

fn model(folder: &Folder) -> Value {
    serde_json::from_str(&folder.read("m.json")).unwrap()
}

fn macro_f1(folder: &Folder, flags: &str) -> f64 {
    folder.run(&format!("decode m.json test.csv --truth mode --report r.json {flags}"));
    serde_json::from_str::<Value>(&folder.read("r.json")).unwrap()["macro_f1"].as_f64().unwrap()
}

#[test]
fn a_front_end_tells_apart_what_a_plain_model_cannot() {
    let folder = folder(motors);
    folder.run("train train.csv --state mode --plain -o m.json");
    assert!(
        macro_f1(&folder, "--method filter") < 0.7 && model(&folder).get("front_end").is_none()
    );
    let said = folder.run("train train.csv --state mode --validate 3 -o m.json").err;
    assert_has(
        &said,
        &[
            "The front end computes",
            "held-out data",
            "flash",
            "plain",
            "kept",
            "Held out, in 3 folds",
        ],
    );
    for method in
        ["filter", "stream", "viterbi", "posterior", "filter --fixed-point", "stream --fixed-point"]
    {
        assert!(macro_f1(&folder, &format!("--method {method}")) > 0.93, "{method}");
    }
    assert_has(
        &folder.run("show m.json").out,
        &["on x", "The front end computes", "flash for the filter"],
    );
    folder.refuses("sample m.json --steps 5", &["--plain"]);

    let before = model(&folder);
    for flags in ["--state mode ", ""] {
        folder.run(&format!("train test.csv --from m.json {flags}-o m.json"));
        assert_eq!(model(&folder)["front_end"]["features"], before["front_end"]["features"]);
        assert!(macro_f1(&folder, "--method filter") > 0.93);
    }
}

#[test]
fn durations_tell_like_sounds_apart_and_users_see_only_labels() {
    let folder = folder(beats);
    assert_has(
        &folder.run("train train.csv --state mode -o m.json").err,
        &["4 states", "Hidden states"],
    );
    assert!(macro_f1(&folder, "--method stream") > 0.85);
    let out = folder.run("decode m.json test.csv --method filter").out;
    assert!(out.starts_with("state,p_first,p_short,p_second,p_long\n"), "{out}");
    for row in out.lines().skip(1) {
        assert!(
            (row.split(',').skip(1).map(|own| own.parse::<f32>().unwrap()).sum::<f32>() - 1.0)
                .abs()
                < 1e-4
        );
    }
    // It recovers after rows are lost, and after any glitch.
    let rows = folder.read("test.csv");
    let kept = rows.lines().enumerate().filter(|(line, _)| !(500..513).contains(line));
    let each =
        kept.map(|(line, row)| if line == 900 { "1e6,long\n".into() } else { format!("{row}\n") });
    folder.write("test.csv", String::from_iter(each));
    assert!(macro_f1(&folder, "--method stream") > 0.8);
}

#[test]
fn a_log_that_a_plain_model_suits_stays_plain_however_noisy() {
    for gap in [1.0, 2.0, 6.0] {
        let visit = |index, random: &mut Random| {
            (["a", "b"][index % 2], 1 + (-30.0 * (1.0 - random.uniform()).ln()) as usize)
        };
        let folder = Folder::new();
        folder.write(
            "log.csv",
            log(3, 150, visit, |label, _, random| normal(random) + gap * f32::from(label == "b")),
        );
        folder.run("train log.csv --state mode --plain -o plain.json");
        folder.run("train log.csv --state mode -o m.json");
        assert_eq!(folder.read("m.json"), folder.read("plain.json"), "{gap}");
    }
}

#[test]
fn each_label_may_come_only_once() {
    let folder = folder(motors);
    let visit = |index, _: &mut Random| (["slow", "fast"][index], 2000);
    let value = |label: &str, row, _: &mut Random| {
        10.0 * (row as f32 * if label == "slow" { 0.5 } else { 1.3 }).sin()
    };
    folder.write(
        "train.csv",
        log(1, 2, visit, |label, row, random| value(label, row, random) + normal(random)),
    );
    folder.run("train train.csv --state mode -o m.json");
    assert!(macro_f1(&folder, "--method viterbi") > 0.9);
}

#[test]
fn rows_without_a_label_are_left_out_if_they_are_something_else() {
    let visit = |index, _: &mut Random| (["low", "", "high", "", "high", "low"][index % 6], 40);
    let level = |label: &str| {
        [("low", 0.0), ("high", 3.0), ("", 40.0)].iter().find(|own| own.0 == label).unwrap().1
    };
    let folder = Folder::new();
    folder.write("log.csv", log(1, 60, visit, |label, _, random| level(label) + normal(random)));
    assert_has(
        &folder.run("train log.csv --state mode -o m.json").err,
        &["The others were left out."],
    );
    assert!((model(&folder)["emission"]["means"][1][0].as_f64().unwrap() - 3.0).abs() < 0.2);
}

#[test]
fn flags_fix_the_features_the_block_and_the_phases() {
    let folder = folder(motors);
    let train = |flags: &str| {
        folder.run(&format!("train train.csv {flags} -o m.json"));
        model(&folder)
    };
    let file = train("--state mode --features spread,change --block 10 --states 2");
    assert_eq!(
        (&file["front_end"]["features"], &file["front_end"]["block"]),
        (&"spread,change".into(), &10.into())
    );
    assert_eq!(file["labels"], serde_json::json!(["slow", "slow", "fast", "fast"]));
    assert_eq!(train("--state mode --block 7")["front_end"]["block"], 7);
    assert!(train("--state mode --features raw").get("front_end").is_none());
    assert!(train("--state mode --emission gaussian").get("evidence").is_none());
    train("--observe x --states 2 --features change --block 12");
    assert!(macro_f1(&folder, "--method viterbi") > 0.95);
    for (flags, message) in [
        ("--state mode --features smooth:2 --block 4", "statistic"),
        ("--state mode --plain --states 2", "--plain"),
        ("--state mode --block 1", "from 2 to 256"),
        ("--state mode --features correlation --block 4", "gives 0"),
        ("--observe x --states 2 --features mean", "--block"),
        ("--state mode --features log --emission poisson", "gaussian"),
    ] {
        folder.refuses(&format!("train train.csv {flags} -o m.json"), &[message]);
    }
}

#[test]
fn full_covariance_takes_48_columns_and_fixed_point_agrees() {
    let mut random = Random::new(1);
    let mut text = String::from_iter((0..48).map(|column| format!("c{column},"))) + "mode\n";
    for row in 0..900 {
        // The modes differ only in the sign of each pair's correlation.
        let sign = [1.0, -1.0][row / 30 % 2];
        for pair in 0..24 {
            let shared = normal(&mut random);
            let other = if (row + pair) % 301 == 0 {
                String::new()
            } else {
                format!("{:.2}", sign * shared + normal(&mut random))
            };
            text += &format!("{shared:.2},{other},");
        }
        text += &format!("m{sign}\n");
    }
    let folder = Folder::new();
    folder.write("test.csv", text);
    folder.run("train test.csv --state mode --covariance full -o m.json");
    // Fixed point makes no use of the correlations in the 8% of the rows that lack a feature.
    for (flag, least) in [("", 0.99), (" --fixed-point", 0.98)] {
        let f1 = macro_f1(&folder, &format!("--method filter{flag}"));
        assert!(f1 > least, "{f1}{flag}");
    }
}

#[test]
fn mixtures_in_fixed_point_are_within_a_hundredth_of_a_nat() {
    let folder = Folder::new();
    let mut random = Random::new(1);
    let row = |row: usize| {
        let (x, level) = (normal(&mut random), (row / 50 % 2 * 7 + row % 2 * 3) as f32);
        format!(
            "{:.3},{:.0},m{}\n",
            level + x,
            90_000.0 + 800.0 * x + 60.0 * normal(&mut random),
            row / 50 % 2
        )
    };
    folder.write("log.csv", "x,y,mode\n".to_owned() + &String::from_iter((0..600).map(row)));
    for flags in ["--mixtures 2", "--covariance full", "--mixtures 2 --covariance full"] {
        folder.run(&format!("train log.csv --state mode {flags} -o m.json"));
        let [floats, fixed] = ["", " --fixed-point"].map(|flag| {
            let out =
                folder.run(&format!("decode m.json log.csv --method filter --surprise{flag}")).out;
            Vec::from_iter(
                out.lines()
                    .skip(1)
                    .map(|row| row.rsplit(',').next().unwrap().parse::<f32>().unwrap()),
            )
        });
        assert!(floats.iter().zip(&fixed).all(|(a, b)| (a - b).abs() < 0.01), "{flags}");
    }
}
