import csv
from pathlib import Path

import numpy as np
import pytest
from program import echo, infer, model, refusal, seen, write

PORTS = ["int64[n, 1] age", "float[n, 1] net_pay", "string[n, 1] city"]
CLEAN = "age,net_pay,city\n41,1950.5,Köln\n23,-7,Oslo\n"
MATRIX = "float[n, 2] x"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        "Pay by age, 2024\nAge\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Payroll;;\nAge;NET PAY;City\n41;1.950,5;Köln\n23;\u22127;Oslo\n",
        "age;net_pay;city\n41;1\u202f950,50;Köln\n23;-7;Oslo\n",
        'city,id,Net-Pay,age\n"Köln",a,"1,950.5",41.0\n"Oslo","b\n""c""",-7E0,+23\n',
    ],
)
def test_each_spelling_gives_the_clean_files_result(text: str) -> None:
    got, _ = seen(PORTS, write("a.csv", text))
    assert [x.tolist() for x in got] == [[[41], [23]], [[1950.5], [-7]], [["Köln"], ["Oslo"]]]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("1.5,2\n3,4\n", []),
        ("x,y\n1.5,2\n3,4\n", []),
        ("Report,\n\nwidth;height\n1,5;2\n3;4\n", []),
        ("Report, May\nMade 2024-05-01,\nwidth,height\n1.5,2\n3,4\n", []),
        ("Report\n1.5,2\n3,4\n", []),
        (",a,b\n0,1.5,2\n1,3,4\n", []),
        (",0,1\n0,1.5,2\n1,3,4\n", []),
        (",1.5,2,\n,3,4,\n", []),
        ("x_1,note,x_0\n2,a,1.5\n4,b,3\n", []),
        ("id,B,A\n7,2,1.5\n8,4,3\n", ["--columns", "a,b"]),
        ("1,500;2\n3;4\n", ["--decimal", "comma"]),
    ],
)
def test_one_input_takes_the_columns_in_order(text: str, options: list[str]) -> None:
    [got], _ = seen(MATRIX, write("a.csv", text), *options)
    assert got.tolist() == [[1.5, 2], [3, 4]]


def test_the_order_of_unmatched_columns_is_said() -> None:
    assert 'order, from line 2 on: "b", "a"' in seen(MATRIX, write("a.csv", "b,a\n1,2\n"))[1]
    assert "counts up from 0" in seen(MATRIX, write("a.csv", "0,1\n5,6\n"))[1]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_each_row_gets_its_labels(end: str) -> None:
    run = ["run", echo(MATRIX), "--input", write("a.csv", "1,2\n4,3\n"), "--top", "1"]
    lines = infer(*run, "--labels", write("labels.txt", f"no{end}yes{end}")).stdout.splitlines()
    assert [line.split()[2] for line in lines if "top" in line] == ["yes", "no"]
    assert "has 1 labels" in infer(*run, "--labels", write("labels.txt", "no"), status=1).stderr


def test_one_column_with_decimal_commas() -> None:
    assert "--decimal comma" in refusal("float[n] x", write("a.csv", "x\n1,5\n2,25\n"))
    assert seen("float[n] x", "a.csv", "--decimal", "comma")[0][0].tolist() == [1.5, 2.25]


def test_missing_values_are_nan_and_said_to_be() -> None:
    [got], notes = seen(MATRIX, write("a.csv", "a,b\n,1\n#N/A,NA\n"))
    np.testing.assert_array_equal(got, [[np.nan, 1], [np.nan, np.nan]])
    assert "no value are NaN: 3" in notes


def test_large_integers_are_exact() -> None:
    [got], _ = seen("int64[n] x", write("a.csv", "x\n9007199254740993\n-9223372036854775808\n"))
    assert got.tolist() == [9007199254740993, -(2**63)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("age,pay,city\n1,2,a\n", 'no column "net_pay". Line 1 names these: "age", "pay", "city"'),
        ("Age,AGE,net_pay,city\n1,2,3,a\n", "columns 1 and 2 of line 1 are both"),
        (CLEAN + "1.5,2,a\n", 'line 4, column "age": int64 cannot hold 1.5'),
        (CLEAN + "1,16777217,a\n", "float32 cannot hold 16777217 exactly"),
        (CLEAN + ",2,a\n", 'line 4, column "age" has no value'),
        (CLEAN + "1,5%,a\n", 'line 4, column "net_pay": "5%" is not a number'),
        (CLEAN + '1,"2,5",a\n', "with the decimal mark of the others"),
        (CLEAN + "1,(7.25),a\n", '"(7.25)" is not a number'),
        (CLEAN + "1,#DIV/0!,a\n", '"#DIV/0!" is not a number'),
        (CLEAN + "1,2,a\0\n", "line 4 has a zero byte"),
        (CLEAN + "1,2\n", "line 4 has 2 cells"),
        (CLEAN + "1,2,5,a\n", "line 4 has 4 cells"),
        (CLEAN + '1,2,"a\n', "line 4 has a quote that is not closed"),
        ("city,age,net_pay\na,1,2\nTotal,1,2\n", "looks like sums"),
        ("age;net_pay;city\n1;1.234;a\n", '"1.234" may be 1.234 or 1234'),
        ('age,net_pay,city\n1,"1,234",a\n', "--decimal"),
        ("age,net_pay,city\n", "no rows of data"),
        (CLEAN.encode("cp1252"), "line 2 is not UTF-8"),
        (CLEAN.encode("utf-16"), "line 1 is not UTF-8"),
    ],
)
def test_a_refusal_names_the_cause(text: str | bytes, cause: str) -> None:
    assert cause in refusal(PORTS, write("a.csv", text))


def test_refusals_for_one_input() -> None:
    assert "--columns" in refusal(MATRIX, write("a.csv", "id,a,b\n1,2,3\n"))
    assert '"x" is not a number' in refusal(MATRIX, write("a.csv", "1,x\n2,3\n"))
    assert "--columns" in refusal("string[n] x", write("a.csv", "review\ngood\n"))


def test_saved_text_stays_text_and_reads_back() -> None:
    texts = ["=1+1", "-2", "@a", "+b", " =c", "'=d", "'e", 'a,"b"\nc', "\tx"]
    run = ["run", echo("string[n] s", "float[n, 2] x"), "--input", "a.json"]
    write("a.json", {"s": texts, "x": [[0.1, -2]] * len(texts)})
    infer(*run, "--save-outputs", "b.csv")
    with Path("b.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["s_out", "x_out[0]", "x_out[1]"]
    assert rows[0] == ["'=1+1", "0.1", "-2.0"]
    assert not [row for row in rows if row[0].lstrip(" ")[0] in "=+-@\t"]
    assert (
        infer(*run, "--expect", "b.csv", "--rtol", "0", "--atol", "0").stdout.count("matches") == 2
    )


def test_a_classifiers_maps_become_columns() -> None:
    path = model("""(float[n, 2] x) => (seq(map(string, float)) p)
        { p = ai.onnx.ml.ZipMap <classlabels_strings = ["cat", "dog"]> (x) }""")
    run = ["run", path, "--input", write("a.csv", "0.25,0.75\n1,0\n")]
    infer(*run, "--save-outputs", "b.csv")
    assert Path("b.csv").read_text() == '"p[cat]","p[dog]"\n0.25,0.75\n1.0,0.0\n'


def test_outputs_of_different_lengths_make_no_table() -> None:
    path = echo("float[2] a", "float[3] b")
    assert "--output" in infer("run", path, "--save-outputs", "b.csv", status=1).stderr
