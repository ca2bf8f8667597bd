//! Logs as loggers, brokers and instruments' programs write them give the model of a clean one.

mod harness;

use harness::{Folder, assert_has};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

const ROWS: usize = 120;
const TRAIN: &str = "train log.txt --states 2 --restarts 1 -o m.json";
const FILTER: &str = "decode clean.json log.txt --method filter";

/// A row whose `form` has `<A>` and `<S>` for the readings, `<N>` for a count and `<T>` for a time of day.
fn row(form: &str, row: usize) -> String {
    let level = row / 10 % 2;
    form.replace("<A>", &format!("{}.{:02}", 1 + 2 * level + row % 2, row * row * 7 % 100))
        .replace("<S>", &(15 + 10 * level + row * 5 % 11).to_string())
        .replace("<N>", &(100 * row + row * row % 37).to_string())
        .replace("<T>", &format!("10:{:02}:{:02}", row / 60, row % 60))
}

fn rows(form: &str, between: &str) -> String {
    Vec::from_iter((0..ROWS).map(|at| row(form, at))).join(between)
}

fn log(top: &str, form: &str) -> String {
    format!("{top}{}\n", rows(form, "\n"))
}

/// A folder with the model of the clean log, and that log's beliefs.
fn trained() -> (Folder, String) {
    let folder = Folder::new();
    folder.write("log.txt", log("amps,shake\n", "<A>,<S>"));
    folder.run(&TRAIN.replace("m.json", "clean.json"));
    let beliefs = folder.run(FILTER).out;
    (folder, beliefs)
}

/// Each log trains the clean one's model, and decodes as it does, from a file and from a pipe.
#[track_caller]
fn assert_clean(logs: &[String]) {
    let (folder, beliefs) = trained();
    for log in logs {
        let start = String::from_iter(log.chars().take(400));
        folder.write("log.txt", log);
        let report = folder.run(TRAIN).err;
        assert!(folder.read("m.json") == folder.read("clean.json"), "{report}{start}");
        assert!(folder.run(FILTER).out == beliefs, "{start}");
        let input = std::fs::File::open(folder.path("log.txt")).unwrap();
        let live = folder.command(&FILTER.replace("log.txt", "-")).stdin(input).output().unwrap();
        assert!(live.stdout == beliefs.as_bytes(), "live: {start}");
    }
}

#[test]
fn pairs_are_read_behind_a_loggers_prefix() {
    let boot = "ets Jun  8 2016 00:22:57\nload:0x3fff0030,len:1184\nload:0x40078000,len:13260\n\
        I (27) boot: ESP-IDF v5.1 2nd stage bootloader\n\
        I (90) esp_image: segment 0: paddr=00010020 vaddr=3f400020 size=0a8c4h ( 43204) map\n\
        I (312) pump: started\n";
    assert_clean(&[
        log(boot, "I (<N>) pump: amps=<A>, shake=<S>"),
        log(boot, "\x1B[0;32mI (<N>) pump: amps: <A>, shake: <S>\x1B[0m"),
        log("", "I (<N>) pump: Read sample <N> amps=<A> shake=<S>"),
        log("", "I (<T>.120) pump: amps = <A> A | shake = <S> mm/s"),
        log(
            "*** Booting Zephyr OS build v3.6.0 ***\n",
            "[<T>.027,000] <inf> main: amps: <A> A, shake: <S> %",
        ),
        log(
            "",
            "\x1B[1;32muart:~$ \x1B[m\x1B[8D\x1B[J[<T>.027,000] <inf> main: amps:<A> shake:<S>",
        ),
        log("", "[<N>][I][main.cpp:20] loop(): amps=<A>;shake=<S>"),
        log("", "home/pump amps=<A>,shake=<S>"),
        log("", "I (<N>) amps: <A>, shake: <S>"),
        log("", "amps:<A> shake:<S> ok"),
        log("", "[<T>] <inf> main: amps: <A> A\n[<T>] <inf> main: shake: <S>"),
        log("", "pump amps=<A>,shake=<S>"),
        log("", "2026-03-01T<T>+0100 home/pump amps:<A>,shake:<S>"),
        log("", "2026-03-01 <T>,123 - INFO - amps=<A>, shake=<S>"),
        log("", "INFO:root:amps=<A> shake=<S>"),
        log("", "Mar  1 <T> pi pump[412]: amps=<A> shake=<S> mac=AA:BB:01"),
        log("", "{'amps': <A>, 'shake': <S>, 'spare': None}"),
        log("", "amps=<A>; shake=<S>").replace('.', ","),
    ]);
}

#[test]
fn json_is_read_by_its_names() {
    let object = r#"{"ms": <N>, "amps": <A>, "shake": <S>}"#;
    let sensors =
        r#""interval_ms": 16, "sensors": [{"name": "amps", "units": "A"}, {"name": "shake"}]"#;
    let edge = |between| {
        let values = rows("[<A>, <S>]", between);
        format!(
            r#"{{"protected": {{"ver": "v1"}}, "payload": {{{sensors}, "values": [{values}]}}}}"#
        )
    };
    assert_clean(&[
        log("", object),
        log("wifi connected\n", r#"{"id":"a1","amps":<A>,"shake":"<S>","spare":null,"bad":NaN}"#),
        log(
            "",
            r#"<T>.947 MQT: tele/pump/SENSOR = {"Time":"2026-03-01T<T>","amps":<A>,"shake":<S>}"#,
        ),
        log("", &object.replace(", ", ",\n  ").replace('{', "{\n  ").replace('}', "\n}")),
        format!("[{}]", rows(&object.replace('}', ", \"info\": NaN}"), ",")),
        format!("[\n{}\n]\n", rows(object, ",\n")),
        format!("{{\"channel\": {{\"id\": 9}},\n\"feeds\": [{}]}}", rows(object, ",")),
        edge(","),
        edge(&format!(",{}", " ".repeat(10_000))),
        edge(",").replace('{', "{\r\n").replace(',', ",\r\n"),
    ]);
    let folder = Folder::new();
    folder.write("log.txt", log("", r#"{"ENERGY": {"Power": <A>}, "acc": [<S>, <A>]}"#));
    assert_has(&folder.run(TRAIN).err, &["Observing ENERGY.Power, acc.0, acc.1."]);
    folder.write("log.txt", log("", "[<A>, <S>]"));
    assert_has(&folder.run(TRAIN).err, &["Observing column1, column2.", "120 rows"]);
}

#[test]
fn json_may_be_quoted_in_a_loggers_message() {
    assert_clean(&[log("", r#"z2m: topic 'z2m/pump', payload '{"amps":<A>,"shake":<S>}'"#)]);
}

#[test]
fn json_without_rows_is_refused() {
    let (folder, values) = (Folder::new(), rows("<A>", ", "));
    for (text, cause) in [
        (format!("{{\"amps\": [{values}]}}"), "no rows"),
        (format!("{{\n\"amps\": [{values}]\n}}\n"), "no rows"),
        (format!("[{values}]"), "no rows"),
        (format!("{{\"payload\": {{\"values\": [{values},]}}}}"), "JSON is damaged"),
        (harness::PUMP.into(), "no rows"),
        (format!("{{\"payload\": {{\"values\": [{values}"), "JSON is damaged"),
    ] {
        folder.write("log.txt", text);
        folder.refuses(TRAIN, &["log.txt", cause]);
    }
}

#[test]
fn json_lines_are_answered_as_they_come() {
    let (folder, _) = trained();
    let mut command = folder.limited(&FILTER.replace("log.txt", "-"));
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let mut answers = BufReader::new(output).lines().skip(1);
    for line in [
        r#"{"amps": 4, "shake": 30}"#,
        "{\"rssi\": -60}\n{\"shake\": 30}",
        r#"{"amps": 4, "sha"#,
        r#"{"shake": null, "amps": 4, "new": 1}"#,
    ] {
        writeln!(input, "{line}").unwrap();
        assert_has(&answers.next().unwrap().unwrap(), &["s1,"]);
    }
    drop(input);
    let report = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert_has(&report, &["1 stray line", "1 damaged row", "missing in 2 rows"]);
}

#[test]
fn sensors_may_report_on_lines_of_their_own() {
    let folder = Folder::new();
    folder.write(
        "log.txt",
        log("", "[<T>] <inf> main: Motor current: <A> A\n[<T>] <inf> main: shake: <S>"),
    );
    assert_has(&folder.run(TRAIN).err, &["Observing Motor current, shake.", "120 rows"]);
}

#[test]
fn a_header_is_found_among_an_instruments_notes() {
    let influx = "#group,false,false,true,false,false,false\n\
        #datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,double,long\n\
        #default,_result,,,,,\n,result,table,_start,_time,amps,shake\n";
    let sonde = "sep=,\nKorEXO MEASUREMENT DATA FILE EXPORT\n\nFILE CREATED:,3/1/2026 9:00:00 AM\n\n\
        ,,MEAN VALUE:,2.91,24.5\n,,STANDARD DEVIATION:,1.1,5.9\n\n,,SENSOR SERIAL NUMBER:,19A103,19B207\n\
        Date (MM/DD/YYYY),Time (HH:mm:ss),Site Name,amps,shake\n";
    let labview = "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\nDate\t2026/03/01\n\
        ***End_of_Header***\t\n\t\nChannels\t2\t\t\nSamples\t120\t120\t\nDate\t2026/03/01\t2026/03/01\t\n\
        Y_Unit_Label\tAmps\tVolts\t\nX_Dimension\tTime\tTime\t\nX0\t0.00E+0\t0.00E+0\t\n\
        ***End_of_Header***\t\t\t\nX_Value\tamps\tshake\tComment\n";
    assert_clean(&[
        log("created_at,entry_id,amps,shake,latitude,status\n", "2026-03-01 <T> UTC,<N>,<A>,<S>,,"),
        log("\"Plot Title: 7\"\n\"#\",\"Date Time, GMT-06:00\",amps,shake,\"Stopped (LGR S/N: 7)\"\n", "<N>,03/01/26 <T> AM,<A>,<S>,")
            .replacen(",\n", ",Logged\n", 1),
        log("epoch (ms),time (01:00),amps,shake\n", "<N>,2026-03-01T<T>.165,<A>,<S>"),
        log("amps,shake,note\n", "<A>,<S>,gain=2"),
        log("Time UTC+01:00,amps,shake\n", "<T>,<A>,<S>"),
        log(influx, ",,0,2026-03-01T00:00:00Z,2026-03-01T<T>Z,<A>,<S>"),
        log("#datatype,string,double,long\n,result,amps,shake\n", ",_result,<A>,<S>"),
        log(sonde, "3/1/2026,<T>,Pier,<A>,<S>"),
        log(labview, "\t<A>\t<S>"),
        log(&labview.replace("\t\n", "\n"), "<N>\t<A>\t<S>").replace('.', ","),
        log("amps,shake,Notes\n", "<A>,<S>").replacen("3.00,21", "3.00,21,oiled", 1),
    ]);
}

#[test]
fn rows_that_lack_a_name_shift_no_column() {
    let (folder, _) = trained();
    folder.write("log.txt", log("time,amps,shake\n", "<A>,<S>"));
    folder.refuses(TRAIN, &["2 fields"]);
    folder.refuses(FILTER, &["2 fields"]);
}

#[test]
fn a_word_may_stand_for_no_reading() {
    let (folder, _) = trained();
    let results = |word: &str, flags: &str| {
        let line = |at| row(&format!("<A>,{}\n", if at % 4 == 3 { "<S>" } else { word }), at);
        folder
            .write("log.txt", "amps,shake\n".to_owned() + &String::from_iter((0..ROWS).map(line)));
        folder.run(&format!("{TRAIN} --strict{flags}"));
        (folder.read("m.json"), folder.run(&format!("{FILTER}{flags}")).out)
    };
    let expected = results("", "");
    for (word, flags) in [
        ("None", ""),
        ("unavailable", ""),
        ("#-1", " --missing #-1"),
        ("---", " --missing ERR,---"),
    ] {
        assert_eq!(results(word, flags), expected, "{word}");
    }
    folder.write("log.txt", format!("sound,mode\n{}", "None,None\nhum,on\nroar,on\n".repeat(9)));
    folder.run("train log.txt --state mode -o m.json");
    assert_has(&folder.read("m.json"), &[r#"["None", "on"]"#, r#"["None", "on", "hum", "roar"]"#]);
}

#[test]
fn a_column_that_names_the_sensor_is_refused_by_name() {
    let folder = Folder::new();
    let blocks = |top, one, other| log(top, one) + &log("", other);
    for (log, column) in [
        (blocks("entity_id,state\n", "sensor.amps,<A>", "sensor.shake,<S>"), "entity_id"),
        (blocks("variable,value\n", "amps,<A>", "shake,<S>"), "variable"),
        (blocks("what,x,at\n", "amps,<A>,2026-03-01 <T>", "shake,<S>,2026-03-01 <T>"), "what"),
        (log("sensor_id,x\n", "1,<A>\n1,<A>\n2,<S>"), "sensor_id"),
        (log("what,x\n", "amps,<A>\nshake,<S>"), "what"),
        (log("", "I (<N>) imu: accel x=<A> y=<S>\nI (<N>) imu: gyro x=<S> y=<A>"), "prefix"),
        (log("", "home/amps <A>\nhome/shake <S>"), "column1"),
        (blocks("", "home/a {\"x\": <A>}", "home/b {\"x\": <S>}"), "topic"),
    ] {
        folder.write("log.txt", log);
        folder.refuses(TRAIN, &[&format!("column {column:?} names several sensors")]);
    }
    folder.write("log.txt", blocks("entity_id,state\n", "plug.a,<A>", "plug.b,<A>"));
    assert_has(&folder.run(&format!("{TRAIN} --sequence entity_id")).err, &["in 2 sequences"]);
    folder.write("log.txt", format!("entity_id,state\n{}b,2\n", "a,1.5\n".repeat(60_000)));
    folder.refuses(TRAIN, &["\"entity_id\" names several sensors"]);

    // A switch is a sensor itself.
    folder.write(
        "log.txt",
        blocks("door,value,at\n", "open,<A>,2026-03-01 <T>", "shut,<A>,2026-03-02 <T>"),
    );
    assert_has(&folder.run(TRAIN).err, &["Observing door, value."]);
}
