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
    ("ours", "theirs"),
    [
        (NAMES, NAMES),
        (np.arange(ROWS) + 1, np.arange(ROWS) + 1.0),
        ([f"data/train/{name}" for name in NAMES], [name[:-4].upper() for name in NAMES]),
    ],
)
@pytest.mark.parametrize("names", [("id", "node"), ("filenames", "image_id")])
def test_ids_under_two_names_are_never_paired_by_position(ours, theirs, names):
    codes = CODES.assign(**{names[0]: ours})
    factors = FACTORS.assign(**{names[1]: theirs}).sample(frac=1, random_state=0)
    with pytest.raises(UserError, match=f"join them with --id {'='.join(names)}"):
        prepare(codes, factors.reset_index(drop=True))
    inputs = prepare(codes, factors, id="=".join(names))
    assert (inputs.width, len(inputs.factors)) == (3, 2)
    np.testing.assert_array_equal(inputs.factors[0].values, FACTORS["hue"])


def test_counts_from_zero_and_from_one_are_not_another_order():
    inputs = prepare(CODES.assign(row=np.arange(ROWS)), FACTORS.assign(id=np.arange(ROWS) + 1))
    assert any("paired by position" in warning for warning in inputs.warnings)


def test_ids_without_a_partner_are_left_out_and_counted():
    codes, factors = CODES.assign(id=NAMES)[7:], FACTORS.assign(id=NAMES)[:-3][::-1]
    inputs = prepare(codes, factors, id="id")
    np.testing.assert_array_equal(inputs.factors[0].values, FACTORS["hue"][7:-3])
    found = inputs.embedding.take(np.arange(230)) * inputs.embedding.radius
    np.testing.assert_allclose(found + inputs.embedding.centre, CODES[7:-3], atol=1e-12)
    assert "embeddings: left out 3 id(s)" in "".join(inputs.warnings)
    assert "factors: left out 7 id(s)" in "".join(inputs.warnings)
    with pytest.raises(UserError, match="Give both the same ids"):
        prepare(codes, FACTORS.assign(id=np.arange(ROWS)), id="id")


@pytest.mark.parametrize(("last", "message"), [("img0.png", "occurs twice"), ("", "missing")])
def test_bad_ids_are_refused(last, message):
    with pytest.raises(UserError, match=f"row 239.*{message}"):
        prepare(CODES.assign(id=[*NAMES[:-1], last]), FACTORS.assign(id=NAMES), id="id")


@pytest.mark.parametrize(
    ("side", "cell"),
    [(0, "nan"), (0, "inf"), (0, ""), (0, "n/a"), (0, "1.5x"), (1, "inf"), (1, "1.5x")],
)
@pytest.mark.parametrize("row", [0, 7])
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
    with pytest.raises(UserError, match="fewer than three groups"):
        prepare(CODES, FACTORS, group="shape")
    with pytest.raises(UserError, match=r"x\.mean\(\(2, 3\)\)"):
        prepare(np.zeros((ROWS, 8, 2, 2)), FACTORS)
    assert "keep_default_na" in prepare(CODES, FACTORS.replace("NA", None)).warnings[0]


@pytest.mark.parametrize("cell", ["", "nan", "NA", "n/a"])
@pytest.mark.parametrize("names", [["hue", "shape"], ["shape", "hue"], ["hue"]])
def test_missing_factor_values_keep_their_rows(tmp_path, cell, names):
    gaps = [0, 7] if cell or len(names) > 1 else [3, 7]
    table = FACTORS[names].copy()
    table.loc[gaps, "hue"] = np.nan
    table.to_csv(tmp_path / "f.csv", index=False, na_rep=cell)
    inputs = prepare(CODES, tmp_path / "f.csv")
    np.testing.assert_array_equal(inputs.factors[names.index("hue")].values, table["hue"])
    assert inputs.warnings == ["'hue' is missing in 2 row(s), and is scored on the others."]


def test_one_file_needs_its_embedding_named(tmp_path):
    path = tmp_path / "both.csv"
    CODES.join(FACTORS).assign(id=NAMES).to_csv(path, index=False)
    for factors in (None, path):
        with pytest.raises(UserError, match="--embedding"):
            prepare(path, factors)
        for pattern in ("z*", "z0,z1,z2", ["z[01]", "z2"]):
            inputs = prepare(path, factors, embedding=pattern)
            assert (inputs.width, [f.name for f in inputs.factors]) == (3, ["hue", "shape"])
    assert prepare(path, FACTORS, embedding="z1").width == 1
    assert (
        "'zoom'"
        in prepare(CODES.assign(zoom=CODES["z0"] ** 2), FACTORS, embedding="z*").warnings[0]
    )
    with pytest.raises(UserError, match="is the id or the embedding"):
        prepare(path, content="z0", embedding="z*")
    with pytest.raises(UserError, match=r"column 'shape'.*narrow --embedding"):
        prepare(path, embedding="z*,s*")


@pytest.mark.parametrize(
    "copy",
    [
        FACTORS["hue"],
        FACTORS["hue"].round(1),
        FACTORS["hue"].round(),
        FACTORS["hue"].astype("float16").astype(float),
        360 * FACTORS["hue"] + 5,
    ],
)
def test_a_factor_left_in_the_embedding_is_dropped_or_named(copy):
    for name in ("hue", "colour", "f1"):
        inputs = prepare(CODES.assign(**{name: copy}), FACTORS)
        assert inputs.width == 3
        assert f"copy of a factor: column {name!r}" in inputs.warnings[-1]
    inputs = prepare(np.column_stack([CODES, copy]), FACTORS)  # no name gives it away
    assert inputs.width == 4
    assert "equal to 'hue'" in inputs.warnings[-1]


def test_coded_classes_are_dropped_but_a_good_code_is_not():
    assert prepare(CODES.join(pd.get_dummies(FACTORS["shape"])), FACTORS).width == 3
    inputs = prepare(CODES.assign(guess=FACTORS["hue"] + 0.05 * CODES["z0"]), FACTORS)
    assert (inputs.width, inputs.warnings) == (4, [])


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize(
    "spell",
    [
        lambda v: str(v.tolist()),
        lambda v: str(list(v)),
        lambda v: np.array2string(v, max_line_width=30),
        lambda v: f"tensor({v.tolist()}, device='cuda:0')",
        lambda v: "{" + ",".join(map(str, v)) + "}",
        lambda v: " ".join(map(str, v)),
    ],
)
def test_vectors_in_cells_are_the_embedding(tmp_path, spell, separator):
    table = pd.DataFrame({"vector": map(spell, CODES.to_numpy()), "tokens": RNG.poisson(90, ROWS)})
    table.to_csv(tmp_path / "z.csv", index=False, sep=separator)
    embedding = prepare(tmp_path / "z.csv", FACTORS).embedding
    found = embedding.sheet.take(np.arange(ROWS), embedding.dimensions)
    np.testing.assert_allclose(found, CODES, atol=1e-7)
    assert [factor.name for factor in prepare(tmp_path / "z.csv").factors] == ["tokens"]


def test_a_shortened_vector_is_refused():
    with pytest.raises(UserError, match=r"row 0.*cut short"):
        prepare({"z": [str(RNG.normal(size=1001)) for _ in range(12)]}, FACTORS[:12])


@pytest.mark.parametrize("header", ["", "shape\n", "cow\n"])
def test_one_column_of_labels_may_have_a_header_or_not(tmp_path, header):
    (tmp_path / "metadata.tsv").write_text(header + "\n".join(FACTORS["shape"]))
    (factor,) = prepare(CODES, tmp_path / "metadata.tsv").factors
    assert [factor.classes[k] for k in factor.values] == FACTORS["shape"].tolist()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (RNG.integers(80, size=ROWS), "--categorical"),
        (RNG.integers(37, size=ROWS).astype("float32"), "--categorical"),
        (RNG.integers(6, size=ROWS) / 10, "--categorical"),
        (1 * (np.arange(ROWS) < 12), "--categorical"),
        (np.where(np.arange(ROWS) < 5, -999, FACTORS["hue"]), "5 extreme value(s), such as -999"),
        (np.where(np.arange(ROWS) < 130, 9999, FACTORS["hue"]), "130 extreme value(s)"),
        (np.where(np.arange(ROWS) < 9, 99, RNG.integers(1, 6, ROWS)), "such as 99"),
        (np.exp(FACTORS["hue"]), None),
        (FACTORS["hue"] + 50 * (np.arange(ROWS) < 60), None),
    ],
)
def test_codes_and_sentinels_among_numbers_warn(values, message):
    warnings = prepare(CODES, {"x": values}).warnings
    assert message in "".join(warnings) if message else not warnings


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
