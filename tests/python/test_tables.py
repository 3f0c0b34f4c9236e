"""Results go out to NumPy, pandas, Polars and Arrow, and come back."""

import datetime
import decimal
import gc
import pickle

import numpy as np
import pandas
import pytest

import orrery
from conftest import library
from orrery import Entity, errors

DAY = datetime.date(2024, 2, 29)
TYPES = """CREATE COMPONENT A (b bool, i i16, u u64, f f32, s string, raw bytes, d date, v f64[2],
                               w string[2], to entity);
           CREATE COMPONENT N (n i32); CREATE COMPONENT Tag;"""
ROWS = """SPAWN N {n: 0} NAMED 'bare';
          SPAWN 9 OF N {n: index + 1}, Tag, A {b: index % 2 = 0, i: -index, u: 18446744073709551615,
            f: 0.5, s: 'ñ' || index, raw: x'00ff', d: DATE '2024-02-29' + index, v: [index, 0.1],
            w: ['x', ''], to: @bare}"""


@pytest.fixture
def table(world):
    world.execute(TYPES + ROWS)
    return world.query("SELECT * ORDER BY N.n")


def test_columns_are_typed_arrays_with_their_nulls_masked(table):
    assert type(table["N.n"]) is np.ndarray and table["N.n"].dtype == np.int32
    assert table["A.i"].tolist()[:3] == [None, 0, -1]
    assert table["A.d"].dtype == "datetime64[D]" and table["A.d"].tolist()[:2] == [None, DAY]
    assert table["A.v"].tolist()[:2] == [[None, None], [0, 0.1]]
    assert table["A.s"].tolist()[:2] == [None, "ñ0"]
    assert table["A.to"].tolist()[:2] == [None, Entity("0v1")]
    assert np.isnan(np.asarray(table["A.f"])[0])
    with pytest.raises(KeyError, match="did you mean N.n"):
        table["N.m"]


def test_an_array_outlives_its_table_and_its_world_and_no_write_changes_it():
    world = orrery.World()
    world.execute("CREATE COMPONENT N (n i64); SPAWN 9000 OF N {n: index}")
    array = world.query("SELECT N.n")["N.n"]
    world.execute("UPDATE N.n = 0")
    del world
    gc.collect()
    assert (array == np.arange(9000)).all()


def test_pandas_gets_nullable_columns(table):
    with pytest.raises(TypeError, match="to_pandas"):
        pandas.DataFrame(table)
    frame = table.to_pandas()
    assert [str(frame[name].dtype) for name in ("A.b", "A.i", "A.u", "A.f", "N.n")] == [
        "boolean", "Int16", "UInt64", "Float32", "int32"]
    assert frame.isna().sum().to_dict() == {
        **{name: 1 for name in table if name.startswith("A.")},
        "id": 0, "name": 9, "N.n": 0, "Tag": 0}
    assert (frame["A.u"][1], frame["A.d"][1]) == (2**64 - 1, pandas.Timestamp(DAY))


@pytest.mark.parametrize("name", ["pyarrow", "polars", "duckdb"])
def test_arrows_users_get_the_same_values(table, name):
    module = library(name)
    if name == "pyarrow":
        module.table(table).validate(full=True)
        rows = [tuple(row.values()) for row in module.table(table).to_pylist()]
    elif name == "polars":
        rows = module.DataFrame(table).rows()
    else:
        rows = module.from_arrow(table).fetchall()
    assert [tuple(tuple(v) if isinstance(v, list) else v for v in row)
            for row in rows] == table.rows()


def through(name, table):
    if name == "pandas":
        return table.to_pandas()
    if name in ("pyarrow", "polars"):
        return library(name).table(table) if name == "pyarrow" else library(name).DataFrame(table)
    return dict(table) if name == "numpy" else pickle.loads(pickle.dumps(table))


@pytest.mark.parametrize("name", ["table", "numpy", "pandas", "pyarrow", "polars"])
def test_a_whole_world_comes_back_the_same(world, table, name):
    copy = orrery.World()
    copy.execute(TYPES)
    assert list(copy.insert(through(name, table))) == list(table["id"])
    assert copy.hash() == world.hash()
    assert len(copy.insert(through(name, world.query("SELECT * WHERE false")))) == 0


@pytest.mark.parametrize("name", ["table", "numpy", "pyarrow"])
def test_its_components_are_made_with_the_same_types(world, table, name):
    copy = orrery.World()
    copy.insert(through(name, table))
    assert copy.query("SELECT * ORDER BY N.n") == table


def test_rows_refer_to_each_other_by_their_ids(world):
    world.execute("CREATE COMPONENT Kin (dam ref); SPAWN")
    calf, cow = world.insert(pandas.DataFrame({"id": [30, 10], "dam": [10, np.nan]}), "Kin")
    assert world.query("SELECT id, Kin.dam").rows() == [(calf, cow), (cow, None)]
    with pytest.raises(errors.InvalidValueError, match="11, which is no row's id"):
        world.insert({"id": [1], "dam": [11]}, "Kin")


def test_a_frame_makes_its_component_and_keeps_a_named_index(world):
    frame = pandas.DataFrame({"rain (mm)": [0, 2.5], "sky": pandas.Categorical(["clear", "grey"])},
                             index=pandas.date_range("2024-02-29", periods=2, name="day"))
    world.execute("CREATE COMPONENT Seen")
    world.insert(frame, into="Day", also="Seen")
    table = world.query("SELECT Day WITH Seen")
    assert list(table.types.values()) == ["date", "f64", "string"]
    assert table.rows()[0] == (DAY, 0, "clear")


@pytest.mark.parametrize("name", ["pandas", "pyarrow", "polars"])
def test_a_time_is_that_of_its_own_zone(embedded, name):
    def frame(time, zone):
        made = pandas.DataFrame({"d": pandas.to_datetime([time]).tz_localize(zone)})
        if name == "pandas":
            return made
        return library(name).table(made) if name == "pyarrow" else library(name).DataFrame(made)

    embedded.insert(frame("2024-02-29", "Asia/Tokyo"), into="A")
    assert embedded.query("SELECT A").item() == DAY
    with pytest.raises(errors.InvalidValueError, match="time of day"):
        embedded.insert(frame("2024-02-28 19:00", "America/New_York"), into="A")


def test_a_series_decimals_and_the_nulls_of_pandas_are_read(embedded):
    embedded.insert(pandas.Series([decimal.Decimal(3), decimal.Decimal("1.5")], name="x"), into="A")
    embedded.insert({"B.d": [pandas.Timestamp(DAY), pandas.NaT], "C.n": [pandas.NA, 1]})
    assert embedded.query("SELECT A?.x, B?.d, C?.n ORDER BY id").rows() == [
        (3, None, None), (1.5, None, None), (None, DAY, None), (None, None, 1)]


def test_a_two_dimensional_array_is_a_grid(world):
    world.insert(np.ma.masked_equal([[5, 0, 6], [0, 7, 0]], 0), into="Patch")
    assert world.query("SELECT Patch").rows() == [(0, 0, 5), (2, 0, 6), (1, 1, 7)]


@pytest.mark.parametrize("field, values, cause", [
    ("u8", np.array([1, 256]), "256 in row 1 doesn't fit u8"),
    ("u64", [-1], "doesn't fit"),
    ("i64", np.array([2.0**63]), "doesn't fit"),
    ("i32", [1, 1.5], "1.5 in row 1"),
    ("i32", np.array([np.nan]), "nan in row 0"),
    ("f64", [2**53 + 1], "doesn't fit f64"),
    ("f64", [2**53 + 1, 0.5], "no one type"),
    ("f32", [1e39], "doesn't fit f32"),
    ("bool", [2], "doesn't fit bool"),
    ("i32", [1, None], "row 1 is null"),
    ("date", np.array(["NaT"], "datetime64[D]"), "row 0 is null"),
    ("date", np.array(["2024-01-01T09"], "datetime64[s]"), "time of day"),
    ("date", pandas.Series(pandas.to_datetime(["2024-01-01 09:00+01:00"])), "time of day"),
    ("date", ["31/01/2024"], "row 0"),
    ("date", [19000], "the field is date"),
    ("string", ["a", 1], "int, str"),
    ("string", [1], "the field is string"),
    ("f64", ["1.5"], "it is string"),
    ("f64", np.array([1j]), "no type for complex"),
    ("f64[2]", np.zeros((1, 3)), "shape"),
    ("f64[2]", [[1, 2], [3]], "not all as long"),
    ("f64", 5.0, "not a value for each row"),
    ("entity", [5], "the field is entity"),
])
def test_what_would_be_lost_is_refused_with_its_column(embedded, field, values, cause):
    embedded.execute(f"CREATE COMPONENT C (x {field})")
    with pytest.raises(errors.InvalidValueError, match=f"column 'x'.*{cause}"):
        embedded.insert({"x": values}, into="C")
    assert embedded.revision() == 1


def test_what_fits_is_converted_and_a_null_that_is_replaced_gets_a_warning(world):
    world.execute("CREATE COMPONENT C (n u8, f f32, d date, s string, rest i32 = 7)")
    with pytest.warns(orrery.OrreryWarning) as caught:
        world.insert({"n": np.array([3.0, 0, 4], ">f8")[::2], "f": [None, 0.25],
                      "d": ["2024-02-29", "1970-01-01"], "s": np.array([None, "a"])}, into="C")
    assert [str(w.message).split()[-1] for w in caught] == ["NaN", "empty"]
    table = world.query("SELECT C.n, isnan(C.f), C.d, C.s, C.rest")
    assert table.rows()[0] == (3, True, DAY, "", 7)


@pytest.mark.parametrize("data, into, cause", [
    ({"x": [1], "y": [1, 2]}, "C", "2 rows, but 'x' has 1"),
    ({"x": [1]}, None, "names no component"),
    ({"z": [1]}, "C", "no field named z"),
    ({"x": [1], "C.x": [2]}, "C", "the same field"),
    (pandas.DataFrame([[1, 2]], columns=["x", "x"]), "C", "two columns"),
])
def test_a_column_that_has_no_place_is_refused(embedded, data, into, cause):
    embedded.execute("CREATE COMPONENT C (x i32, y i32)")
    with pytest.raises(orrery.Error, match=cause):
        embedded.insert(data, into)


def test_update_writes_columns_back(world):
    ids = world.insert({"x": [1, 2, 3], "y": [0, 0, 0]}, into="C")
    world.update({"id": ids[1:], "C.y": [20, 30]})
    assert world.query("SELECT C").rows() == [(1, 0), (2, 20), (3, 30)]
    for wrong in ({"C.y": [1]}, {"id": ids, "D.y": [1, 2, 3]}):
        with pytest.raises(orrery.Error):
            world.update(wrong)


def test_update_takes_nulls_and_handles_that_have_become_plain_numbers(world):
    world.execute("CREATE COMPONENT A (to entity); SPAWN 2 OF A; UPDATE A.to = id")
    first, second = world.query("SELECT id")["id"].tolist()
    world.update({"id": [first, second], "A.to": [None, first]})
    assert world.query("SELECT A").rows() == [(None,), (first,)]
    with pytest.warns(orrery.OrreryWarning, match="into='A'"):
        world.insert(world.query("SELECT A"))


def test_tables_and_worlds_show_their_text_as_text(world):
    world.insert({"<b>": ["<script>\x1b[2J"] * 20}, into="<i>")
    table = world.query("SELECT *")
    for shown in (table._repr_html_(), world._repr_html_()):
        assert "&lt;b&gt;" in shown and not any(tag in shown for tag in ("<b>", "<i>", "<script>"))
    assert "\x1b" not in repr(table) and len(repr(table).splitlines()) == 14
    assert repr(world.query("SELECT 1.5 AS x, NULL::i32 AS n")) == (
        "Table of 1 × 2\n  x     n\nf64   i32\n1.5  null")


def test_arrow_keeps_what_it_was_given_when_an_array_is_written():
    pyarrow = library("pyarrow")
    world = orrery.World()
    world.insert({"x": [1, 2, 3]}, into="A")
    table = world.query("SELECT A.x")
    exported = pyarrow.table(table)
    table["A.x"][:] = 0
    assert exported["A.x"].to_pylist() == [1, 2, 3]


def test_arrows_view_types_are_inserted():
    pyarrow = library("pyarrow")
    text = pyarrow.array(["a", None, "a"], pyarrow.string_view())
    coded = pyarrow.DictionaryArray.from_arrays([1, 0, 1], pyarrow.array(["x", "y"], text.type))
    world = orrery.World()
    world.insert(pyarrow.table({"A.text": text, "B.coded": coded}))
    assert sorted(world.query("SELECT B.coded, has(A)").rows()) == [
        ("x", False), ("y", True), ("y", True)]
