"""`train` and its model, against the command on the same table as a file."""

import json
import pickle
import signal
import subprocess
import sys
import threading
import time
import warnings
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import uhmm
from uhmm import _options

pytestmark = pytest.mark.filterwarnings("error")
SENSORS = ["current", "vibration"]


def assert_same(ours, theirs):
    assert list(ours) == list(theirs)
    for name in theirs:
        own, other = np.asarray(ours[name]), theirs[name]
        if own.dtype.kind == "f":
            assert_array_equal(own, other.to_numpy(np.float32))
        else:
            assert [None if pd.isna(cell) else str(cell) for cell in own] == [
                None if pd.isna(cell) else str(cell) for cell in other
            ]


def gestures(seed, count=30):
    """Rises and falls, with rests between them."""
    rng, parts = np.random.default_rng(seed), []
    for take in range(count):
        name, ramp = (
            ("rise", np.linspace(1, 5, 16)) if take % 2 else ("fall", np.linspace(5, 1, 16))
        )
        parts += [("none", np.zeros(rng.integers(15, 30)), 2 * take), (name, ramp, 2 * take + 1)]
    rows = [(x + rng.normal(0, 0.2), name, take) for name, own, take in parts for x in own]
    return pd.DataFrame(rows, columns=["x", "gesture", "take"]).round(3)


def dirty(pump):
    """With a clock that jumps, a counter, a tag, a gap, a row of gaps and an error code."""
    frame = pump[[*SENSORS, "state"]].copy()
    seconds = np.arange(len(frame)) + 3600 * (frame.index >= 300)
    frame.insert(0, "stamp", pd.Timestamp("2026-05-01") + pd.to_timedelta(seconds, "s"))
    frame = frame.assign(packet=frame.index + 7, site="north, upper")
    frame.loc[40, "current"], frame.loc[90, SENSORS], frame.loc[200, "current"] = None, None, 65535
    return frame


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({"state": "state"}, "--state state"),
        (
            {"states": range(2, 4), "observe": SENSORS, "seed": 3, "restarts": 2},
            "--states 2..3 --observe current,vibration --seed 3 --restarts 2",
        ),
        (
            {"state": "state", "covariance": "full", "missing": [0.3, "ERR"], "plain": True},
            "--state state --covariance full --missing 0.3,ERR --plain",
        ),
        (
            {"states": 2, "observe": ["current", "state"], "emission": {"state": "categorical"}},
            "--states 2 --observe current,state --emission state=categorical",
        ),
    ],
)
def test_a_dirty_frame_trains_to_the_commands_model(tmp_path, command, pump, options, flags):
    frame = dirty(pump)
    frame.to_csv(tmp_path / "log.csv", index=False)
    command("train", "log.csv", *flags.split(), "-o", "theirs.json")
    model = uhmm.train(frame, **options)
    assert model.to_json() == (tmp_path / "theirs.json").read_text()
    assert '"stamp" has 1 jump in time, at row 300' in model.report


def test_every_form_of_a_table_gives_one_model(tmp_path, pump):
    def train(data, **options):
        text = uhmm.train(data, plain=True, verbose=False, **options).to_json()
        return text.replace("column1", "current").replace("column2", "vibration")

    frame, x, y = pump[[*SENSORS, "state"]], pump[SENSORS].to_numpy(), pump["state"]
    frame.to_csv(tmp_path / "log.csv", index=False)
    expected = train(frame, state="state")
    clock = pd.date_range("2026-01-01", periods=len(y), freq="s", tz="Europe/Oslo")
    for same in (
        tmp_path / "log.csv",
        frame.astype({"state": "category", "current": "Float64"}),
        frame.astype(str),
        frame.set_index(clock),
        frame.set_index(clock)[::-1],
        frame.to_dict("list"),
        frame.to_records(index=False),
    ):
        assert train(same, state="state") == expected
    for same in (x, x.astype(">f4"), np.asfortranarray(x), x[::-1].copy()[::-1], x.tolist()):
        assert train(same, state=y) == expected

    parted = train(x, state=y, lengths=[250, len(y) - 250])
    assert parted != expected
    assert train([frame[:250], frame[250:]], state="state") == parted
    assert train([x[:250], x[250:]], state=[y[:250], y[250:]]) == parted
    assert train(frame, state="state", sequence=frame.index < 250) == parted


@pytest.mark.parametrize("method", ["viterbi", "posterior", "filter", "stream"])
def test_decoding_gives_the_commands_columns(tmp_path, command, pump, method):
    model, frame = uhmm.train(pump, state="state", plain=True), pump.set_index(pump.index + 1000)
    model.save(tmp_path / "m.json")
    frame.to_csv(tmp_path / "log.csv", index=False)
    theirs = command("decode", "m.json", "log.csv", "--method", method, "--surprise")
    with pytest.warns(UserWarning):
        ours = model.decode(frame, method=method, surprise=True)
    with pytest.warns(UserWarning):
        assert_same(model.decode(pump[SENSORS].to_numpy(), method=method, surprise=True), theirs)
    assert_same(ours, theirs)
    assert ours.index.equals(frame.index)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_numbers_read_by_columns_give_what_their_text_gives(dtype):
    rng = np.random.default_rng(0)
    state = np.repeat(rng.integers(2, size=40), 10)
    x = (3 * state + rng.normal(size=400)).round(2)
    frame = pd.DataFrame({"x": x, "door": 5 * (state ^ (rng.random(400) < 0.2))}).astype(dtype)
    model = uhmm.train(frame, state=state, emission={"door": "categorical"}, plain=True)
    frame.loc[[5, 50, 70, 71], "x"] = np.array([np.nan, np.inf, -999, 40], dtype)
    frame.loc[[9, 50, 60], "door"] = np.array([np.nan, np.nan, -0.0], dtype)

    def decode(data):
        with warnings.catch_warnings(record=True) as told:
            warnings.simplefilter("always")
            table = model.decode(data, method="posterior", missing=-999)
        return table.to_dict(), [str(own.message) for own in told]

    def as_text(data):
        return data.map(lambda cell: f"{cell:zg}")

    assert decode(frame) == decode(as_text(frame))
    assert decode(frame)[1]
    frame.loc[200, "door"] = 3
    assert decode(frame) == decode(as_text(frame))


def test_a_model_that_regroups_an_arrays_columns_still_reads_that_array():
    rng, state = np.random.default_rng(0), np.arange(400) // 50 % 2
    x = rng.normal(size=(400, 3)) + np.outer(state, [4, 0, -4]) + 9
    x[:, 1] = rng.poisson(3 + 9 * state)
    options = {"emission": {"column2": "poisson"}, "covariance": "full", "plain": True}
    model = uhmm.train(x, state=state, **options)
    assert model.columns == ["column1", "column3", "column2"]
    assert_array_equal(model.decode(x)["state"], state)


def test_columns_names_an_array(pump):
    x = pump[SENSORS].to_numpy()
    model = uhmm.train(x, state=pump["state"], columns=SENSORS, plain=True)
    assert model.to_json() == uhmm.train(pump, state="state", plain=True).to_json()
    swapped = model.decode(x[:100, ::-1], columns=SENSORS[::-1])
    assert_array_equal(swapped["state"], model.decode(x[:100])["state"])
    with pytest.raises(ValueError, match="columns has 1 names, and the data has 2"):
        model.decode(x, columns=["current"])


@pytest.mark.parametrize("call", ["evaluate", "plot"])
def test_odd_input_warns_in_figures_and_plots_too(pump, call):
    model = uhmm.train(pump, state="state", plain=True)
    pump.loc[7, "current"] = 1e6
    with pytest.warns(UserWarning, match="current"):
        getattr(model, call)(pump, truth="state")
    with pytest.warns(UserWarning, match="true labels is empty"):
        getattr(model, call)(pump[:5], truth=[None] * 5)


def test_a_background_may_be_labelled_false():
    frame = gestures(0).assign(gesture=lambda own: own["gesture"] == "rise")
    options = {"class_": "gesture", "states": 4, "left_right": True, "plain": True}
    spotter = uhmm.train(frame, observe="x", background=False, **options)
    assert list(spotter.spot(gestures(1, 8))["class"]) == [True] * 4


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_labels_come_back_as_they_went_in(pump):
    running = pump["state"] != pump["state"][0]
    for pair in ((False, True), (0, 10), (0.5, 2.0), ("1", "01")):
        labels = running.map({False: pair[0], True: pair[1]})
        model = uhmm.train(pump[SENSORS], state=labels, plain=True)
        assert (model.decode(pump)["state"] == labels).mean() > 0.95


def test_a_spotter_and_a_bank_give_the_commands_answers(tmp_path, command):
    train, test = gestures(0), gestures(1, 8)
    test.to_csv(tmp_path / "log.csv", index=False)
    shape = {"observe": "x", "class_": "gesture", "states": 4, "left_right": True, "plain": True}
    spotter = uhmm.train(train, background="none", **shape)
    spotter.save(tmp_path / "m.json")
    flags = ("--truth", "gesture", "--plot", "m.svg", "--report", "figures.json")
    assert_same(spotter.spot(test), command("spot", "m.json", "log.csv", *flags))
    assert list(spotter.spot(test)["class"]) == ["fall", "rise"] * 4
    assert spotter.plot(test, "gesture").svg == (tmp_path / "m.svg").read_text()
    assert spotter.evaluate(test, "gesture") == json.loads((tmp_path / "figures.json").read_text())
    assert spotter.spot(np.zeros(50))["start"].size == 0

    takes = [own for _, own in train.groupby("take")]
    shape["class_"] = [own["gesture"].iloc[0] for own in takes]
    bank = uhmm.train(takes, **shape)
    bank.save(tmp_path / "m.json")
    ours = bank.score(test, sequence="take", margin=True)
    assert_same(ours, command("score", "m.json", "log.csv", "--sequence", "take", "--margin"))
    assert list(ours["class"]) == ["none", "fall", "none", "rise"] * 4


def test_a_monitor_names_the_sensor(tmp_path, command):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal([5, 60], 0.3, (2400, 2)).round(2), columns=["amps", "heat"])
    model, later = uhmm.train(frame[:2000], normal=True), frame[2000:].copy()
    later.loc[2300:, "heat"] += 3
    model.save(tmp_path / "m.json")
    later.to_csv(tmp_path / "log.csv", index=False)
    alarms = model.watch(later)
    assert_same(alarms, command("watch", "m.json", "log.csv"))
    assert set(alarms["cause"][-50:]) == {"heat"}
    assert model.evaluate(later, later.index >= 2300)["caught"] == 1


def test_a_model_saves_pickles_plots_and_exports(tmp_path, command, pump):
    model = uhmm.train(pump.replace({"state": {"jammed": "<b>&"}}), state="state", plain=True)
    model.save(tmp_path / "m.json")
    assert uhmm.load(tmp_path / "m.json").to_json() == model.to_json()
    unpickled = pickle.loads(pickle.dumps(model))
    assert (unpickled.to_json(), unpickled.report) == (model.to_json(), model.report)
    assert "<b>&" in "".join(ET.fromstring(model.plot(pump)._repr_svg_()).itertext())
    assert "Means" in str(model) and "vibration" in repr(model)
    (tmp_path / "ours").mkdir()
    for name in ("pump.h", "pump.rs", "pump.uhmm"):
        model.export(tmp_path / "ours" / name, fixed_point=True, lag=9)
        command("export", "m.json", "--fixed-point", "--lag", 9, "-o", name)
        assert (tmp_path / "ours" / name).read_bytes() == (tmp_path / name).read_bytes()

    pump[:50].to_csv(tmp_path / "log.csv", index=False)
    command("train", "log.csv", "--from", "m.json", "-o", "more.json")
    assert uhmm.train(pump[:50], from_=model).to_json() == (tmp_path / "more.json").read_text()


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ({"x": [1.5, 2]}, {}, "`state`"),
        ({"x": [1.5, 2]}, {"states": 0}, "`states`: a model has 1 to 256 states"),
        ({"x": [1.5, 2]}, {"state": "y"}, 'no column "y". The columns are: x'),
        ({"x": [1.5, 2]}, {"state": ["a"]}, "has 1 values, and there are 2 rows"),
        ({"x": [1.5, 2]}, {"states": 1, "lengths": [1, 2]}, "lengths sum to 3"),
        ({"x": [1.5, 2], "y": [1]}, {"states": 1}, '"y" has 1 values'),
        ({"x": [1.5, 1e20]}, {"states": 1, "missing": "none"}, 'data, row 1, column "x"'),
        ({"x": [1.5, 2]}, {"states": 1, "plain": True, "block": 4}, "`plain` cannot be used with"),
        ({"x": [1j, 2]}, {"states": 1}, "complex"),
        (np.zeros((0, 2)), {"states": 1}, "empty"),
        (np.zeros((4, 2, 2)), {"states": 1}, r"shape \(4, 2, 2\)"),
        ([np.zeros(3), np.ones(3)], {"states": 1}, "rows or recordings"),
    ],
)
def test_bad_input_is_refused_with_its_cause(data, options, cause):
    with pytest.raises(ValueError, match=cause):
        uhmm.train(data, **options)


def test_other_mistakes_raise_what_python_would(tmp_path, pump):
    with pytest.raises(TypeError, match="`stats`"):
        uhmm.train(pump, states=2, stats=2)
    with pytest.raises(FileNotFoundError, match="absent.json"):
        uhmm.load(tmp_path / "absent.json")
    model = uhmm.train(pump, state="state", plain=True)
    with pytest.raises(ValueError, match=r"reads \['current', 'vibration'\]"):
        model.decode(np.zeros((5, 3)))
    with pytest.raises(ValueError, match="not a monitor"):
        model.watch(pump)


@pytest.mark.parametrize(
    ("name", "keywords", "others"),
    [
        ("train", _options.Training, "output from"),
        ("decode", _options.Decoding, "output truth report plot class"),
        ("score", _options.Scoring, "output truth truth-from-name report"),
        ("spot", _options.Spotting, "output truth report plot"),
        ("watch", _options.Watching, "output truth report plot"),
        ("export", _options.Exporting, "output replaces"),
    ],
)
def test_each_flag_of_the_packages_command_has_a_keyword(name, keywords, others):
    line = [sys.executable, "-m", "uhmm", name, "-h"]
    rows = subprocess.run(line, capture_output=True, text=True, check=True).stdout.splitlines()
    rows = [row.split("--")[1] for row in rows if row.lstrip().startswith("-")]
    flags = {row.split()[0] for row in rows} - {"help", *others.split()}
    assert flags == {own.rstrip("_").replace("_", "-") for own in keywords.__annotations__} - {
        "lengths"
    }


@pytest.mark.parametrize("is_estimator", [False, True])
def test_ctrl_c_stops_training_that_would_not_end(tmp_path, pump, is_estimator):
    # A shell's background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Saving must leave Python's handler in place.
    uhmm.train(pump, state="state", plain=True).save(tmp_path / "m.json")
    x, estimator = np.random.default_rng(0).normal(size=(5000, 2)), uhmm.GaussianHMM(4, tol=0)
    started = time.process_time()

    def interrupt():
        """This runs only if training has let go of the GIL."""
        while time.process_time() < started + 0.3:
            time.sleep(0.01)
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        threading.Thread(target=interrupt, daemon=True).start()
        if is_estimator:
            estimator.set_params(n_iter=10**9).fit(x)
        else:
            uhmm.train(x, states=4, iterations=10**9, tolerance=0)
    stopped = time.process_time()
    time.sleep(0.5)
    assert time.process_time() - stopped < 0.1, "a thread is still training"
    if is_estimator:
        assert not hasattr(estimator, "means_")
