//! From the raw reading on, the streams of a model that is not plain, and monitors, give the command's bits on every board.

use super::sensors::uhmm;
use super::streams::Board;
use super::*;
use std::sync::LazyLock;
use uhmm::Random;

/// A whole number of each model's blocks.
const ROWS: usize = 480;

/// Each model's name, and how it is trained.
const TRAINING: [(&str, &str); 6] = [
    ("health", "--normal --observe x,y,z"),
    (
        "blocks",
        "--state mode --features +magnitude,mean,spread,roughness,correlation --block 8 --covariance full",
    ),
    ("levels", "--state mode --features log,smooth:3,+difference --states 2 --mixtures 2"),
    ("trends", "--state mode --features mean,change,+residual:2 --block 5 --emission gaussian"),
    ("phases", "--state mode --states 6 --emission gaussian"),
    (
        "waves",
        "--class mode --background rest --states 3 --left-right --features mean,spread --block 4",
    ),
];

/// A rest, and then one of two waves, again and again. Some readings are missing or wild.
fn log(rows: usize, has_glitches: bool) -> Vec<([Option<i32>; 3], &'static str)> {
    let mut random = Random::new(rows as u64);
    let row = |t: usize| {
        let mode = [0, 1, 0, 2][t / 40 % 4];
        let value = |axis: usize| {
            let swing = (mode * 100) as f32 * (t as f32 * 0.4 * mode as f32 + axis as f32).sin();
            match (t % 97, axis) {
                (0 | 50..62, 1) if has_glitches => None,
                (30, _) | (70..80, 2) if has_glitches => Some(3000 + 1_000_000 * (t as i32 % 2)),
                _ => Some((400.0 + swing + 9.0 * random.uniform()) as i32),
            }
        };
        ([0, 1, 2].map(value), ["rest", "slow", "fast"][mode])
    };
    (0..rows).map(row).collect()
}

fn write_log(path: &Path, rows: usize, has_glitches: bool) {
    let cell = |value: Option<i32>| value.map_or(",".into(), |own| format!("{own},"));
    let line = |(reading, mode): ([_; 3], _)| format!("{}{mode}\n", reading.map(cell).concat());
    fs::write(
        path,
        "x,y,z,mode\n".to_owned()
            + &String::from_iter(log(rows, has_glitches).into_iter().map(line)),
    )
    .unwrap();
}

/// Each model's name and file, and whether it is for fixed point.
pub fn models() -> Vec<(String, Value, bool)> {
    static MODELS: LazyLock<Vec<(String, Value, bool)>> = LazyLock::new(|| {
        let directory = directory("structured_training");
        write_log(&directory.join("log.csv"), 2400, false);
        let each = TRAINING.map(|(name, flags)| {
            uhmm(&format!("train log.csv {flags} -o m.json"), &directory);
            let mut file: Value =
                serde_json::from_slice(&fs::read(directory.join("m.json")).unwrap()).unwrap();
            if name == "blocks" {
                (file["copies"], file["evidence"]) =
                    (json!([1, 3, 2]), json!({ "scale": 0.05, "tails": 5 }));
            }
            [(name.to_owned(), file.clone(), false), (format!("{name}_fixed"), file, true)]
        });
        each.concat()
    });
    MODELS.clone()
}

/// Writes a model's file, and returns the lines that the command expects of it.
fn expected(directory: &Path, (name, file, fixed): &(String, Value, bool)) -> String {
    fs::write(directory.join(format!("{name}.json")), file.to_string()).unwrap();
    let flag = if *fixed { "--fixed-point" } else { "" };
    let rows = |job: &str, more: &str| {
        uhmm(&format!("{job} {name}.json log.csv {flag} {more}"), directory).into_iter().skip(1)
    };
    let bits = |cell: &String| cell.parse::<f32>().unwrap().to_bits();
    if file.get("monitor").is_some() {
        let alarms = String::from_iter(
            rows("watch", "").map(|row| format!(" {:08x}{}", bits(&row[0]), row[2])),
        );
        assert!(
            alarms.contains('z') && alarms.matches(['x', 'y', 'z']).count() < ROWS / 2,
            "{alarms}"
        );
        return format!("{name} alarms:{alarms}\n");
    } else if file.get("spotter").is_some() {
        let events =
            String::from_iter(rows("spot", "").map(|row| format!(" {}-{}", row[1], row[2])));
        assert!(events.matches('-').count() >= 4, "{events}");
        return format!("{name} events:{events}\n");
    }
    let beliefs = rows("decode", "--method filter --surprise")
        .map(|row| format!(" {} {:08x} {:08x}", row[0], bits(&row[1]), bits(&row[row.len() - 1])));
    let states = rows("decode", "--method stream").map(|row| format!(" {}", row[0]));
    format!(
        "{name} filter:{}\n{name} decoder:{}\n",
        String::from_iter(beliefs),
        String::from_iter(states)
    )
}

/// The macro that tests a model.
fn kind(file: &Value) -> &'static str {
    let special = [("spotter", "spotted"), ("monitor", "watched")]
        .into_iter()
        .find(|own| file.get(own.0).is_some());
    special.map_or("labelled", |own| own.1)
}

/// The readings as items of source, with this for one that is missing.
fn source_rows(missing: &str, suffix: &str) -> Vec<String> {
    let item = |value: Option<i32>| value.map_or(missing.into(), |own| format!("{own}{suffix}"));
    log(ROWS, true).into_iter().map(|(reading, _)| reading.map(item).join(", ")).collect()
}

#[test]
#[ignore = "needs the boards"]
fn c_gives_the_bits_of_the_command_on_every_board() {
    let (directory, models) = (directory("structured"), models());
    write_log(&directory.join("log.csv"), ROWS, true);
    let (mut source, mut main) = (String::from("#include \"structured.h\"\n"), String::new());
    for (name, file, fixed) in &models {
        succeeds(export(&directory.join(format!("{name}.h")), file, *fixed));
        let [number, one, missing] = if *fixed {
            ["int32_t", "UHMM_FIXED_ONE", "UHMM_FIXED_MISSING"]
        } else {
            ["float", "1", "NAN"]
        };
        let (rows, kind) = (source_rows(missing, "").join("},\n{"), kind(file).to_uppercase());
        source += &format!(
            "#include \"{name}.h\"\nstatic const {number} {name}_inputs[][3] = {{{{{rows}}}}};\n{kind}({name}, {}, {one})\n",
            name.to_uppercase()
        );
        main += &format!("{name}_test();\n");
    }
    let path = directory.join("main.c");
    fs::write(&path, format!("{source}int main(void) {{\n{main}return tests_failed != 0;\n}}\n"))
        .unwrap();
    let host = Board("host").build_and_run(&path, LANGUAGES[1]);
    for lines in models.iter().map(|model| expected(&directory, model)) {
        assert!(host.contains(&lines), "{lines}is not in:\n{host}");
    }
    for board in ["m4f", "m0-large", "rv32"].into_iter().filter(|own| Board(own).is_listed()) {
        assert_eq!(Board(board).build_and_run(&path, LANGUAGES[0]), host, "{board}");
    }
}

#[test]
#[ignore = "needs Cargo"]
fn rust_gives_the_bits_of_the_command() {
    let (directory, models) = (directory("structured_rust"), models());
    write_log(&directory.join("log.csv"), ROWS, true);
    let (mut source, mut main) =
        (format!("include!({:?});\n", format!("{ROOT}/tests/export/structured.rs")), String::new());
    for (name, file, fixed) in &models {
        succeeds(export(&directory.join(format!("{name}.rs")), file, *fixed));
        let (rows, one) = if *fixed {
            (source_rows("i32::MIN", ""), "65536.0")
        } else {
            (source_rows("f32::NAN", ".0"), "1.0")
        };
        let kind = kind(file);
        source += &format!("mod {name};\n");
        main += &format!("{kind}!({name}, [[{}]], {one});\n", rows.join("], ["));
    }
    write_crate(&directory, "", "", "");
    fs::write(directory.join("main.rs"), format!("{source}fn main() {{\n{main}}}\n")).unwrap();
    edit(
        &directory.join("Cargo.toml"),
        "[lib]",
        "[[bin]]\nname = 'structured'\npath = 'main.rs'\n[lib]",
    );
    let printed = succeeds(run(cargo(&directory).args(["run", "--quiet"])));
    assert_eq!(printed, String::from_iter(models.iter().map(|model| expected(&directory, model))));
}
