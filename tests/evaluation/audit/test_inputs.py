import numpy as np
import pandas as pd
import pytest

from blockid.errors import UserError
from blockid.evaluation.audit.columns import is_constant
from blockid.evaluation.audit.inputs import prepare

ROWS = 240
RNG = np.random.default_rng(0)
CODES = pd.DataFrame(RNG.normal(size=(ROWS, 3)), columns=["z0", "z1", "z2"])
FACTORS = pd.DataFrame({"hue": RNG.normal(size=ROWS), "shape": RNG.choice(["NA", "cow"], ROWS)})
NAMES = [f"img{i}.png" for i in range(ROWS)]


def test_clean_inputs_raise_no_warning():
    inputs = prepare(CODES, FACTORS)
    assert (inputs.width, inputs.warnings) == (3, [])
    assert [(f.kind, f.classes) for f in inputs.factors] == [
        ("continuous", ()),
        ("categorical", ("NA", "cow")),
    ]


@pytest.mark.parametrize(
    ("name", "values", "width"),
    [
        ("Unnamed: 0", np.arange(ROWS) * 3, 3),
        ("n", RNG.permutation(ROWS) + 1, 3),
        ("image_id", RNG.integers(10**9, size=ROWS), 3),
        ("label", RNG.integers(5, size=ROWS), 3),
        ("file", NAMES, 3),
        ("shape", FACTORS["shape"], 3),
        ("hue", FACTORS["hue"], 3),
        ("mystery", RNG.integers(5, size=ROWS), 4),
    ],
)
def test_no_identifier_or_label_becomes_a_dimension_unannounced(name, values, width):
    inputs = prepare(CODES.assign(**{name: values}), FACTORS)
    assert inputs.width == width
    assert repr(name) in inputs.warnings[0]


def test_vectors_beside_a_matrix_in_an_archive_are_not_dimensions(tmp_path):
    np.savez(tmp_path / "z.npz", z=CODES, y=FACTORS["hue"], name=NAMES)
    inputs = prepare(tmp_path / "z.npz", FACTORS.assign(name=NAMES), id="name")
    assert inputs.width == 3
    assert "'y'" in inputs.warnings[0]


@pytest.mark.parametrize(
    "ids", [NAMES, 2**60 + np.arange(ROWS), [f"{9**30 + i}" for i in range(ROWS)]]
)
def test_rows_are_joined_by_id(tmp_path, ids):
    CODES.assign(id=ids).to_csv(tmp_path / "z.csv", index=False)
    shuffled = FACTORS.assign(id=ids).sample(frac=1, random_state=0).set_index("id")
    inputs = prepare(tmp_path / "z.csv", shuffled, id="id")
    assert inputs.width == 3
    np.testing.assert_array_equal(inputs.factors[0].values, FACTORS["hue"])
    with pytest.raises(UserError, match="another order: join them with --id"):
        prepare(tmp_path / "z.csv", shuffled)


@pytest.mark.parametrize(
    ("last", "message"), [("img0.png", "occurs twice"), ("", "missing"), ("x", "is not in factors")]
)
def test_bad_ids_are_refused(last, message):
    with pytest.raises(UserError, match=f"row 239.*{message}"):
        prepare(CODES.assign(id=[*NAMES[:-1], last]), FACTORS.assign(id=NAMES), id="id")


@pytest.mark.parametrize("cell", ["nan", "inf", "", "n/a", "1.5x"])
@pytest.mark.parametrize("row", [0, 7])
@pytest.mark.parametrize("side", [0, 1])
def test_a_bad_cell_is_named_by_file_row_and_column(tmp_path, cell, row, side):
    tables = [CODES.astype(object), FACTORS.astype(object)]
    tables[side].iloc[row, 0] = cell
    tables[side].to_csv(tmp_path / "bad.csv", index=False)
    column, tables[side] = tables[side].columns[0], tmp_path / "bad.csv"
    with pytest.raises(
        UserError, match=rf"bad\.csv, row {row + 1} \(line {row + 2}\), column '{column}'"
    ):
        prepare(*tables)


def test_other_mistakes_are_named():
    broken = CODES.to_numpy().copy()
    broken[17, 2] = np.nan
    with pytest.raises(UserError, match=r"embeddings, row 17 \(counting from 0\), column '2'"):
        prepare(broken, FACTORS)
    with pytest.raises(UserError, match="240 rows but factors has 239"):
        prepare(CODES, FACTORS[:-1])
    with pytest.raises(UserError, match="Did you mean 'hue'"):
        prepare(CODES, FACTORS, content="hues")
    with pytest.raises(UserError, match="shares its name"):
        prepare(CODES, FACTORS[["hue", "hue"]])
    with pytest.raises(UserError, match="keep_default_na"):
        prepare(CODES, FACTORS.replace("NA", None))


def test_whole_numbers_are_quantities_unless_declared():
    factors = {"size": RNG.integers(4, size=ROWS)}
    assert prepare(CODES, factors).factors[0].kind == "continuous"
    assert "--categorical" in prepare(CODES, factors).warnings[0]
    assert prepare(CODES, factors, categorical="size").factors[0].classes == tuple("0123")


def test_rounding_is_told_from_small_units():
    x = RNG.normal(size=ROWS)
    single = x.astype(np.float32)
    for values in (0 * x, (x + 0.3) - x, (x + 0.3) - x - 0.3, single * np.float32(0.3) / single):
        assert is_constant(values)
        assert is_constant(values.astype(str).astype(float))
    for values in (1e-30 * x, 1e-17 * x, 1.7e9 + x, 1e9 + (x > 0), 1e300 * x):
        assert not is_constant(values)


def test_small_samples_and_look_alike_labels_warn():
    assert "Small sample" in prepare(CODES[:40], FACTORS[:40]).warnings[0]
    assert "look alike" in prepare(CODES, FACTORS.replace("NA", "Cow")).warnings[0]
