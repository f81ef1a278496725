import gzip
import io
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from blockid.errors import UserError
from blockid.evaluation.audit import delimited, grid, numbers
from blockid.evaluation.audit.readers import read

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "hue": RNG.normal(size=24).round(5),
        "mass": (3000 * RNG.normal(size=24)).round(2),
        "shape": ["NA", "théière", "red cow"] * 8,
    }
)
CLEAN = TABLE.to_csv(index=False)
MATRIX = RNG.normal(size=(24, 3))


def load(tmp_path, content, name="table.csv", **options):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read(path, "factors", **options)


def named(sheet):
    return {n: c.tolist() for n, c in zip(sheet.names, sheet.columns, strict=True) if n}


def with_line(number, text):
    lines = CLEAN.splitlines()
    lines[number - 1] = text
    return "\n".join(lines)


DIALECTS = {
    "clean": CLEAN,
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "pipes": TABLE.to_csv(index=False, sep="|"),
    "spaces": TABLE.to_csv(index=False, sep=" "),
    "decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "thousands": TABLE.assign(mass=TABLE["mass"].map("{:,.2f}".format)).to_csv(index=False),
    "exponents": TABLE.assign(hue=TABLE["hue"].map("{:.6E}".format)).to_csv(index=False),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Export of 3 May, final; v2\n\n" + CLEAN,
    "title above decimal commas": "Run 3, May\n" + TABLE.to_csv(index=False, sep=";", decimal=","),
    "title as wide as the table": "Run 3, May, final\n\n" + CLEAN,
    "spaces after commas": CLEAN.replace(",", ", "),
    "padded title": "Factors,,\n,,\n" + CLEAN,
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "savetxt header": "# " + CLEAN,
    "comments": "# made by a script\n" + CLEAN + "# the end, at last\n",
    "JSON Lines": TABLE.to_json(orient="records", lines=True, force_ascii=False),
    "blank lines": CLEAN.replace("\n", "\n\n") + ",,\n  \n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "footnote": CLEAN + "Source: our lab\n",
    "saved index": TABLE.to_csv(),
    "row names from R": TABLE.to_csv(index_label=False),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_table(tmp_path, dialect):
    assert named(load(tmp_path, DIALECTS[dialect])) == TABLE.to_dict("list")


@pytest.mark.parametrize("word", ["théière", "Ångström", "€5", "naïve – “so”", "ß"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_one_accented_word_far_down_is_read_right(tmp_path, word, encoding):
    text = "x,name\n" + "0.5,cow\n" * 2000 + f"1.5,{word}\n"
    assert named(load(tmp_path, text.encode(encoding)))["name"][-1] == word


def test_compressed_files(tmp_path):
    for name, text in (("t.csv.gz", CLEAN), ("t.jsonl.gz", DIALECTS["JSON Lines"])):
        assert named(load(tmp_path, gzip.compress(text.encode()), name)) == TABLE.to_dict("list")
    np.save(array := io.BytesIO(), MATRIX)
    sheet = load(tmp_path, gzip.compress(array.getvalue()), "z.npy.gz")
    np.testing.assert_array_equal(sheet.matrix, MATRIX)
    with pytest.raises(UserError, match="damaged or incomplete"):
        load(tmp_path, gzip.compress(CLEAN.encode())[:-20], "t.csv.gz")


@pytest.mark.parametrize("header", ["a b c", "a,b,c", "a, b, c", "A title\na\tb\tc"])
@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_savetxt_with_a_header_and_a_footer(tmp_path, header, delimiter):
    np.savetxt(tmp_path / "t.txt", MATRIX, delimiter=delimiter, header=header, footer="so it ends")
    assert named(read(tmp_path / "t.txt", "factors")) == dict(
        zip("abc", MATRIX.T.tolist(), strict=True)
    )


def test_word2vec_text(tmp_path):
    words = ['"', "#", ",", "NA", *(f"w{k}" for k in range(20))]
    lines = [f"{word} {' '.join(map(str, row))} " for word, row in zip(words, MATRIX, strict=True)]
    ids, *vectors = load(tmp_path, "\n".join(["24 3", *lines]), "z.vec").columns
    assert ids.tolist() == words
    np.testing.assert_array_equal(np.transpose(vectors), MATRIX)


def test_a_name_may_be_among_its_columns_values(tmp_path):
    table = TABLE.rename(columns={"shape": "red cow"})
    assert named(load(tmp_path, table.to_csv(index=False))) == table.to_dict("list")


def test_chunks_are_joined(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "_CHUNK_CELLS", 0)
    sheet = load(tmp_path, "a,b\n" + "1,0.5\n" * 150 + "x,2\n")
    assert named(sheet) == {"a": ["1"] * 150 + ["x"], "b": [0.5] * 150 + [2]}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"header": False},
        {"sep": " ", "decimal": ","},
        {"header": False, "sep": ";", "decimal": ","},
        {"header": False, "sep": " "},
    ],
)
@pytest.mark.parametrize("width", [1, 3])
def test_numbers_without_names_lose_and_gain_no_row(tmp_path, options, width):
    text = pd.DataFrame(MATRIX[:, :width]).to_csv(index=False, **options)
    np.testing.assert_array_equal(np.array(load(tmp_path, text).columns).T, MATRIX[:, :width])


def test_one_column_with_decimal_commas_is_not_split(tmp_path):
    assert named(load(tmp_path, "hue\n" + "1,5\n2,25\n" * 6)) == {"hue": [1.5, 2.25] * 6}
    assert named(load(tmp_path, "a,b\n" + "1,5\n" * 12)) == {"a": [1] * 12, "b": [5] * 12}


def test_a_doubtful_mark_is_refused_until_it_is_stated(tmp_path):
    text = "a;b\n" + "1,234;7\n999;8\n" * 6
    with pytest.raises(UserError, match="line 2: '1,234' is ambiguous"):
        load(tmp_path, text)
    assert load(tmp_path, text, decimal=",").columns[0][0] == 1.234
    assert load(tmp_path, text, decimal=".").columns[0][0] == 1234


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=8), st.sampled_from(".,"))
def test_printed_numbers_parse_exactly(values, mark):
    cells = np.array([repr(value).replace(".", mark) for value in values], dtype=object)
    assert numbers.parse(cells, mark).tolist() == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_line(5, "0.1,2.5"), "line 5 is ragged.*column 3 is missing"),
        (with_line(5, "0.1,2.5,cow,7"), "line 5 is ragged.*column 4 is extra"),
        (with_line(2, "0.1,2.5"), "line 2 is ragged"),
        (with_line(25, "0.1"), "line 25 is ragged"),
        (with_line(9, "stray"), "line 9 is ragged"),
        (with_line(1, "a,b,c,d"), "header has 4 cells"),
        (with_line(5, '"0,5",2.5,cow'), "mixes decimal points and decimal commas"),
        ("colour,size,kind\n" + CLEAN, "could both be the header"),
        (CLEAN + "1.5,2.5,Total\n", "line 26 is a row of totals"),
        ("hue,mass\n", "no rows"),
        ("", "empty"),
        (bytes(100), "not text"),
        (pickle.dumps(MATRIX), "pickled"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_broken_text_file_is_refused(tmp_path, content, message):
    with pytest.raises(UserError, match=rf"table\.csv.*{message}"):
        load(tmp_path, content)


def test_parquet_and_workbooks(tmp_path):
    TABLE.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="notes")
        TABLE.to_excel(book, sheet_name="data", startrow=2, startcol=1, index=False)
    for name in ("t.parquet", "t.xlsx", "t.xlsx:data"):
        assert named(read(tmp_path / name, "factors")) == TABLE.to_dict("list")


def test_arrays_in_files_and_in_memory(tmp_path):
    from safetensors.torch import save_file

    tensor = torch.tensor(MATRIX).bfloat16()
    expected = tensor.float().numpy()
    np.save(tmp_path / "z.npy", expected)
    np.savez(tmp_path / "z.npz", z=expected, other=expected[:5])
    save_file({"z": tensor}, tmp_path / "z.safetensors")
    pd.DataFrame({"z": list(expected)}).to_parquet(tmp_path / "z.parquet")
    files = [tmp_path / name for name in ("z.npy", "z.npz:z", "z.safetensors", "z.parquet")]
    for source in [*files, tensor.requires_grad_(), expected.tolist(), expected[..., None, None]]:
        np.testing.assert_array_equal(np.array(read(source, "embeddings").columns).T, expected)
    with pytest.raises(UserError, match=r"several arrays.*z\.npz:z"):
        read(tmp_path / "z.npz", "embeddings")


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_nothing_is_unpickled(tmp_path):
    payload = np.array([Touch(tmp_path / "ran")] * 12)
    np.save(tmp_path / "z.npy", payload)
    np.savez(tmp_path / "z.npz", z=payload)
    torch.save(payload, tmp_path / "z.bin")
    for name in ("z.npy", "z.npz", "z.bin"):
        with pytest.raises(UserError, match="pickled"):
            read(tmp_path / name, "embeddings")
    assert not (tmp_path / "ran").exists()
    np.load(tmp_path / "z.npy", allow_pickle=True)  # control: the payload works
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("suffix", ["npy", "npz", "parquet", "xlsx", "safetensors"])
def test_half_a_file_is_called_damaged(tmp_path, suffix):
    from safetensors.numpy import save_file

    path = tmp_path / f"z.{suffix}"
    {
        "npy": lambda: np.save(path, MATRIX),
        "npz": lambda: np.savez(path, MATRIX),
        "parquet": lambda: TABLE.to_parquet(path),
        "xlsx": lambda: TABLE.to_excel(path),
        "safetensors": lambda: save_file({"z": MATRIX}, path),
    }[suffix]()
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UserError, match="damaged or incomplete"):
        read(path, "embeddings")


def test_size_limits_need_only_the_header(tmp_path, monkeypatch):
    with (tmp_path / "z.npy").open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (50_000_000, 512)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(UserError, match="50,000,000 rows; the limit is 2,000,000"):
        read(tmp_path / "z.npy", "embeddings")
    monkeypatch.setattr(delimited, "MOST_TEXT_BYTES", 100)
    with pytest.raises(UserError, match="limit for text"):
        load(tmp_path, CLEAN)
