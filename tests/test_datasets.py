"""The CSV reader: files as people save them give the clean file's values, or a message with the place."""

import math
import unicodedata

import pytest

from boundcheck import datasets
from boundcheck.datasets import read_dataset, read_mixed_dataset
from boundcheck.errors import InputError

CLEAN = "age,dose,sick\n59,1234.5,yes\n48,-0.25,no\n72,1.125,yes\n"
FEATURES = [[59, 1234.5], [48, -0.25], [72, 1.125]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(text, target="sick", reader=read_dataset):
        path = tmp_path / "data.csv"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return reader(path, target)

    return read


SAME = {
    "clean": CLEAN,
    "byte order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234,5", "1.234,5"),
    "thousands spaces": GERMAN.replace("1234,5", "1\u00a0234,5"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "quoted decimal commas": 'age,dose,sick\n59,"1234,5",yes\n48,"-0,25",no\n72,"1,125",yes\n',
    "typographic minus": CLEAN.replace("-", "−"),
    "exponent": CLEAN.replace("1234.5", "1.2345E+03"),
    "title": "Trial 4, spring; all wards\n\n" + CLEAN,
    "title that is the target's name": "Sick,,\n" + CLEAN,
    "details that name the target": "target;sick\nsep=;\n" + GERMAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "letter case": CLEAN.upper(),
    "mixed case in labels": CLEAN.replace("yes", "Yes", 1),
    "row names": ",age,dose,sick\n7,59,1234.5,yes\n0,48,-0.25,no\n3,72,1.125,yes\n",
    "target first": "sick,age,dose\nyes,59,1234.5\nno,48,-0.25\nyes,72,1.125\n",
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_saved_forms_give_the_same_values(read, text):
    dataset = read(text)
    assert dataset.features.tolist() == FEATURES
    assert dataset.targets.tolist() == [1, 0, 1]
    assert [name.lower() for name in (*dataset.feature_names, dataset.target_name)] == ["age", "dose", "sick"]
    assert [label.lower() for label in dataset.labels] == ["no", "yes"]


def test_numeric_targets_have_no_labels(read):
    dataset = read("x;y\n1;2,5\n2;-1e3\n", "Y")
    assert (dataset.targets.tolist(), dataset.labels) == ([2.5, -1000], ())


def test_a_label_may_be_the_name_of_its_column(read):
    assert read("x,spam\n1,spam\n2,ham\n3,spam\n", "spam").targets.tolist() == [1, 0, 1]


def test_a_column_of_truth_values_is_a_feature(read):
    assert read("x,y\nTrue,1\nFALSE,2\n", "y").features.tolist() == [[1], [0]]


def test_other_cells_settle_an_ambiguous_number(read):
    assert read("x;y\n1.234;0,5\n", "y").features.tolist() == [[1234]]
    assert read("x;y\n1.234;0.5\n", "y").features.tolist() == [[1.234]]
    assert read("x,y\n1.234,5\n", "y").features.tolist() == [[1.234]]


REFUSED = [
    (CLEAN.replace("-0.25", ""), "row 3, column `dose`: the cell is empty"),
    ("Title\n\n" + CLEAN.replace("-0.25", "n/a"), "row 5, column `dose`: `n/a` is not a number"),
    (CLEAN.replace("-0.25", "nan"), "row 3, column `dose`: `nan` is not a number"),
    (CLEAN.replace("-0.25", "1_0"), "`1_0` is not a number"),
    (CLEAN.replace("-0.25", "1e999"), "row 3, column `dose`: `1e999` is too large"),
    (CLEAN.replace(",no", ""), "row 3, column `sick`: the cell is empty"),
    (CLEAN.replace("no", "NA"), "row 3, column `sick`: `NA` marks a missing label"),
    (CLEAN.replace("no", "0"), "row 3, column `sick`: `0` stands among text labels"),
    (CLEAN.replace("yes", "1"), "row 3, column `sick`: `no` is not a number"),
    (CLEAN.replace("no", '"no'), "row 3, column `sick`: the label runs over several lines"),
    (CLEAN.replace("-0.25", "-0,25"), "row 3, column 4: `no` has no name"),
    ("x,sick\n1,12%\n2,15%\n", "row 2, column `sick`: `12%` is not a number"),
    ("x,sick\n" + "".join(f"1,{days} days\n" for days in range(30)), "too many for labels"),
    ("x;sick\n1.234;1\n", "row 2, column `x`: `1.234` could be 1.234 or 1234"),
    (GERMAN.replace("sick", "sicks"), "no column is named `sick`. Did you mean `sicks`"),
    ("Title\n" + CLEAN.replace("sick", "y"), "Use one of: age, dose, y"),
    ("sick,x,sick\n1,2,3\n", "2 columns are named `sick`"),
    ("sick\n1\n", "is the only column"),
    ("age,sick\n", "no rows below the header"),
    ("\n,,\n", "the file is empty"),
    (CLEAN.encode("utf-16"), "not UTF-8"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_bad_files_get_a_message_with_the_place(read, text, message):
    with pytest.raises(InputError) as caught:
        read(text)
    assert message in str(caught.value)


@pytest.mark.parametrize("separator", "\t;,")
def test_a_row_may_be_longer_than_the_csv_modules_longest_cell(read, separator):
    names = [f"expression_of_gene_{number}" for number in range(7200)]
    text = separator.join([*names, "sick"]) + "\n" + separator.join(["0.25"] * 7200 + ["1"])
    assert read(text).features.tolist() == [[0.25] * 7200]
    with pytest.raises(InputError, match="no column is named `ill`"):
        read(text, "ill")


def test_an_accent_is_the_same_as_one_character_or_two(read):
    decomposed = unicodedata.normalize("NFD", "âge,état\n1,guéri\n")
    for target in ("état", unicodedata.normalize("NFD", "état")):
        dataset = read(decomposed + "2,guéri\n3,malade\n", target)
        assert (dataset.feature_names, dataset.labels) == (("âge",), ("guéri", "malade"))


def test_mixed_columns_keep_their_text_and_mark_what_is_missing(read):
    text = "sick;dose;ward;smokes;code\nyes;1,5;None;true;7\nno;?;;;8\nno;;NA;false;B9\nno;2;east;NA;9\n"
    dataset = read(text, reader=read_mixed_dataset)
    cells = [[None if cell != cell else cell for cell in column] for column in dataset.columns]
    assert cells == [
        [1.5, None, None, 2],
        ["None", None, None, "east"],
        [1, None, 0, None],
        ["7", "8", "B9", "9"],
    ]
    assert math.isnan(dataset.columns[1][1])
    [warning] = dataset.warnings
    assert "row 4, column `code`: `B9` is not a number, so the whole column is read as text" in warning


@pytest.mark.parametrize("slip", ["yes.", "ｙｅｓ"])
def test_labels_that_look_alike_get_a_warning(read, slip):
    [warning] = read(CLEAN + f"1,2,{slip}\n", reader=read_mixed_dataset).warnings
    assert f"row 5, column `sick`: `{slip}` and `yes` count as two classes" in warning


@pytest.mark.parametrize(("rows", "most"), [(51, 50), (5_000, 50), (2_000_000, datasets.MOST_ROWS)])
def test_too_many_rows_are_refused_before_a_cell_is_read(tmp_path, rows, most):
    path = tmp_path / "rows.csv"
    path.write_text("x,y\n" + "oops,1\n" * rows)
    with pytest.raises(InputError, match=f"over the limit of {most:,} rows"):
        datasets.read_dataset(path, "y", most)
