import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from helpers import listing

import imgquant
from imgquant.formats.tables.points import read_points
from imgquant.settings import TableSettings

POINTS = [[1.5, 2], [-3, 4.25], [50, 0.5]]


def read(text, **options):
    Path("t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_points("t.csv", TableSettings(**options))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("text", [
    "1.5,2\n-3,4.25\n50,0.5",
    "\ufeffx,y\n1.5,2\n-3,4.25\n5e1,.5\n",
    "x\ty\n1.5\t2\n\n-3\t4.25\n\t\n50\t0.5\n\n",
    "  1.5   2\n -3 \t4.25 \n 50 0.5\n",
    "x;y\n1,5;2\n-3;4,25\n50;0,5\n",
    "1,5 2\n-3 4,25\n50 0,5\n",
    '"x","y"\n"1,5","2"\n"-3","4,25"\n"50","0,5"\n',
    "x, y,\n1.5, 2,\n\u22123, +4.25,\n50, 0.5,\n",
    "Survey 2024\n\nx,y\n1.5,2\n-3,4.25\n50,0.5\n",
    "Survey, spring\n\nx,y\n1.5,2\n-3,4.25\n50,0.5\n",
    "Survey,\n,\nx,y\n1.5,2\n-3,4.25\n50,0.5\n",
    "Survey of 2024 and more\n1.5 2\n-3 4.25\n50 0.5\n",
    "sep=;\nx;y\n1.5;2\n-3;4.25\n50;0.5\n",
    "# x y\n1.5 2\n# a note\n-3 4.25\n50 0.5\n",
    ",x,y\n0,1.5,2\n1,-3,4.25\n2,50,0.5\n",
    'city,x,y\n"Paris, 5e",1.5,2\nNew York,-3,4.25\n"a\nb",50,0.5\n',
    "site,x,y\nPlot 101,1.5,2\nPlot 102,-3,4.25\nPlot 103,50,0.5\n",
    "1 Jan 2020\t1.5\t2\n2 Jan 2020\t-3\t4.25\n3 Jan 2020\t50\t0.5\n",
    "1.5,2,Boeing 747\n-3,4.25,Boeing 767\n50,0.5,Airbus 380\n",
    '"x" "y"\n"1" 1.5 2\n"2" -3 4.25\n"3" 50 0.5\n',
    "x,y\n1.5,2,\n-3,4.25,\n50,0.5,\n",
    "id x y\nA 1,5 2\nB -3 4,25\nC 50 0,5\n",
    "# 3 points\n1.5 2\n# 9 9\n-3 4.25\n50 0.5\n",
    "n,x,y\nSpring,1.5,2\n#,-3,4.25\n# 2,50,0.5\n",
    "x|day|y\n1.5|1.2.2024|2\n-3|2024-01-02|4.25\n50|3/4/24|0.5\n",
])  # fmt: skip
def test_every_spelling_gives_the_clean_result(text, ending):
    assert read(text.replace("\n", ending)).points.tolist() == POINTS


def test_columns_are_reported_and_can_be_chosen():
    text = b"Gr\xf6\xdfe,name,Y\n1,a,2\n3,b,4\n5,7,6\n".replace(b"5,7", b"5,c")
    assert (len(read(text).used), read(text).left_out) == (2, ("name",))
    assert read(text, columns=["y", "0"]).points.tolist() == [[2, 1], [4, 3], [6, 5]]
    with pytest.raises(imgquant.InputError, match="no columns 'z'"):
        read(text, columns=["z"])


@pytest.mark.parametrize(("text", "words"), [
    ("x,y\n1,2\n\n3,\n5,6\n", "line 4, column 'y': the value is missing"),
    ("x,y\n1,2\n3,oops\n5,6\n", "line 3, column 'y': 'oops'"),
    ("x,y\n1,NaN\n3,NA\n5,6\n", "line 2, column 'y': 'NaN'"),
    ("x,y\n1,2\n3,inf\n5,6\n", "line 3, column 'y'"),
    ("1,oops\n3,4\n5,6\n", "line 1, column 1"),
    ("NA,NA\n3,4\n5,6\n", "line 1, column 0"),
    ("x,y\nfoo,bar\n3,4\n5,6\n", "line 2, column 'x'"),
    ("7\n3,4\n5,6\n", "line 1 has 1 columns"),
    ("x,y\n1,2\n3\n5,6\n", "line 3 has 1 columns, not 2: column 'y' is missing"),
    ("x,y\n1,2\n3,4,5\n5,6\n", "line 3 has 3 columns"),
    ("x,y\n1,2\n3,4\nTotal,6\n", "line 4, column 'x'"),
    ("n,x\na,1\nb,2\nTotal,3\n", "line 4 is a row of totals"),
    ("#DIV/0!,2\n3,4\n5,6\n", "line 1, column 0"),
    ("inf,-inf\n3,4\n5,6\n", "line 1, column 0"),
    ('x\n1\n""\n3\n', "line 3, column 'x'"),
    ("a;b\n3 kg;1\n4 kg;2\n500 g;2\n", "line 4, column 'a': '500 g'"),
    ("1 2 3;\n4 5 6;\n", "line 1, column 2"),
    ("a,,\nb,1,2\nc,3,4\n", "line 1, column 1"),
    ('x,y\n"1,234",2\n"5,678",4\n', "decimals or thousands"),
    ('x,y\n"1,234.5",2\n"5,678.5",4\n', "line 2, column 'x'"),
    ("x;y\n1,5;2\n2.5;4\n3,5;1\n", "line 3, column 'x'"),
    ("x\n1,5\n2,5\n", "two columns or one"),
    ('x,y,n\n1,2,"a\n3,4,b\n5,6,c\n', "line 2 is malformed"),
    ("x,y\n", "no column of plain numbers"),
    ("", "no column of plain numbers"),
    (b"x,y\n1,2\0\n", "not a text file"),
    ("x,y\n" + "1,\n" * 600 + "1,2\n", "line 2, column 'y'"),
    ("x,y\n" + "1,2\n" * 20_000 + "1,1_0\n", "line 20002, column 'y'"),
], ids=lambda value: repr(value)[:30])  # fmt: skip
def test_no_row_is_dropped_or_misread_silently(text, words):
    with pytest.raises(imgquant.InputError, match=f"^t.csv: .*{words}"):
        read(text)


def test_arrays(monkeypatch):
    np.save("a.npy", POINTS)
    np.save("pickle.npy", np.array([{}]), allow_pickle=True)
    scipy.io.savemat("one.mat", {"X": POINTS, "k": 3})
    scipy.io.savemat("two.mat", {"X": POINTS, "y": [1, 2, 3]})
    assert read_points("a.npy").points.tolist() == read_points("one.mat").points.tolist() == POINTS
    assert read_points("a.npy", TableSettings(columns=["1"])).points.tolist() == [
        [2],
        [4.25],
        [0.5],
    ]
    assert read_points("two.mat", TableSettings(variable="y")).points.tolist() == [[1], [2], [3]]
    for name, words in (
        ("pickle.npy", "unsupported"),
        ("two.mat", "are X, y; choose with `variable`"),
    ):
        with pytest.raises(imgquant.InputError, match=words):
            read_points(name)
    monkeypatch.setitem(sys.modules, "scipy.io", None)
    with pytest.raises(imgquant.MissingExtraError, match=r"imgquant\[mat\]"):
        read_points("one.mat")


def test_the_cluster_command(cli):
    Path("p.csv").write_text("x,y,name\n9,0,a\n0,0,b\n9,2,c\n0,4,d\n")
    text = cli("cluster", "p.csv", "-k", 2).stdout
    assert "columns used: x, y\n  left out: name\n  0: 2 points around (0, 2)" in text
    assert Path("p-k2.csv").read_text() == "cluster\n1\n0\n1\n0\n"
    Path("start.txt").write_text("8 0\n1 0\n")
    (record,) = cli("cluster", "p.csv", "--centers", "start.txt", "-o", "l.npy", "--json").records
    assert (record["centers"], record["sizes"], record["sse"]) == ([[9, 1], [0, 2]], [2, 2], 10)
    assert np.load("l.npy").tolist() == [0, 1, 0, 1]
    assert (
        "replace the input"
        in cli("cluster", "p.csv", "--centers", "start.txt", "-fo", "start.txt", status=1).stderr
    )
    assert "p.csv: there are only 4 distinct" in cli("cluster", "p.csv", "-k", 5, status=1).stderr
    assert cli("cluster", "-", "-k", 2, "-o", "-", stdin="5\n1\n6\n").stdout == "cluster\n1\n0\n1\n"
    assert listing() == ["l.npy", "p-k2.csv", "p.csv", "start.txt"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("names", [("Größe", "Gewicht"), ("€", "£"), ("ÄÖÜ", "µm²")])
def test_any_encoding_that_a_spreadsheet_saves(encoding, names):
    table = read(("\t".join(names) + "\r\n1,5\t2\r\n-3\t4,25\r\n50\t0,5\r\n").encode(encoding))
    assert (table.used, table.points.tolist()) == (names, POINTS)


def test_a_header_of_numbers():
    rows = "A,1.5,2\nB,-3,4.25\nC,50,0.5\n"
    table = read("Country,2019,2020\n" + rows)
    assert (table.used, table.points.tolist()) == (("2019", "2020"), POINTS)
    assert len(read("Country,2019,2020\n" + rows, header=False).points) == 4
    for unclear in (
        "0,1\n1.5,2.5\n3.5,4.5\n",
        "400,410,420\n" + "1.5,2.5,3.5\n" * 3,
        "2020\n1.5\n2.5\n",
    ):
        with pytest.raises(imgquant.InputError, match="line 1 may be a header"):
            read(unclear)
        assert len(read(unclear, header=True).points) == unclear.count("\n") - 1
    assert len(read("1990,1995\n1984,2001\n2003,2004\n").points) == 3


def test_labels_line_up_with_the_rows(cli):
    Path("a.csv").write_text("x,y\n\n1,2\n,\n3,4\n\n90,90\n,\n\n")
    result = cli("cluster", "a.csv", "-k", 2, "-o", "-", "-o", "l.npy")
    assert result.stdout == 'cluster\n0\n""\n0\n\n1\n'
    assert np.load("l.npy").tolist() == [0, -1, 0, 1]
    assert "2 empty rows, from line 4" in result.stderr


def test_centers_are_matched_by_name(cli):
    Path("a.csv").write_text("length,mass\n10,900\n11,950\n50,4000\n52,4100\n")
    run = "cluster", "a.csv", "--centers", "c.csv", "--max-iter", 0, "-o", "-"
    for centers in "Mass,length\n925,10\n4050,51\n", "p,q\n10,925\n51,4050\n", "10,925\n51,4050\n":
        Path("c.csv").write_text(centers)
        assert cli(*run).stdout.split()[1:] == list("0011")
    Path("c.csv").write_text("mass,age\n925,10\n4050,51\n")
    assert "centers' mass, age" in cli(*run, status=1).stderr


def test_a_large_binary_file_is_refused_by_its_start():
    Path("a.dat").write_bytes(bytes(range(256)) * 200_000)
    tracemalloc.start()
    with pytest.raises(imgquant.InputError, match="not a text file"):
        read_points("a.dat")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


@pytest.mark.parametrize("text", ["x,y\n1,2\n3,{}\n5,6\n", "x,{}\n1,2\n3,\n5,6\n"])
def test_a_bad_value_is_cut_short(text):
    with pytest.raises(imgquant.InputError) as refusal:
        read(text.format("z" * 9999))
    assert len(str(refusal.value)) < 150


def test_centers_are_printed_with_the_digits_that_tell_them_apart(cli):
    np.save("a.npy", 1.7e12 + np.array([0, 2, 100, 102]))
    assert "(1700000000101)" in cli("cluster", "a.npy", "-k", 2).stdout


def test_a_saved_fit_labels_new_rows_as_it_labelled_the_old(cli):
    points = np.random.default_rng(0).random((40, 2)) * (1, 1000)
    np.savetxt("a.csv", points, delimiter=",", header="x,y", comments="")
    labels = cli(
        "cluster", "a.csv", "-k", 4, "--standardize", "--save-fit", "f.json", "-o", "-"
    ).stdout.split()[1:]
    assert list(map(str, imgquant.kmeans(points, 4, standardize=True).predict(points))) == labels
    for (x, y), label in zip(points[:8], labels, strict=False):
        row = f"Y,other,x\n{y},5,{x}\n"
        assert (
            cli("cluster", "-", "--centers", "f.json", "-o", "-", stdin=row).stdout.split()[1]
            == label
        )


def test_a_saved_fit_passes_over_gaps_in_other_columns(cli):
    Path("a.csv").write_text("x,y\n0,0\n0,1\n9,9\n")
    cli("cluster", "a.csv", "-k", 2, "--save-fit", "f.json")
    rows = "x,age,y\n0,31,0\n9,,9\n1,40,1\n"
    labels = cli("cluster", "-", "--centers", "f.json", "-o", "-", stdin=rows).stdout
    assert labels.split()[1:] == ["0", "1", "0"]


def test_rows_with_their_labels_and_rows_without(cli):
    Path("a.csv").write_text("Title\nname;x;y\n=A1;1,5;-2\nb;;3\nc;1;NA\nd;90;90\n")
    assert "--drop-missing" in cli("cluster", "a.csv", "-k", 2, status=1).stderr
    (record,) = cli("cluster", "a.csv", "-k", 2, "--drop-missing", "--append", "--json").records
    assert (record["points"], record["dropped"]) == (2, 2)
    assert (
        Path("a-k2.csv").read_text()
        == "name;x;y;cluster\n'=A1;1,5;-2;0\nb;;3;\nc;1;NA;\nd;90;90;1\n"
    )
    assert "1 earlier output" in cli("cluster", ".", "-k", 1, "--drop-missing").stderr
    np.save("b.npy", [[1, 1], [np.nan, 2], [9, 9]])
    assert (
        cli("cluster", "b.npy", "-k", 2, "--drop-missing", "-o", "-").stdout
        == 'cluster\n0\n""\n1\n'
    )


@pytest.mark.parametrize("form", ["${}", "{} €", "{}%", "{} kg", "{}kg", "{} °C", "£ {}", "{} m/s"])
def test_a_unit_or_a_currency_sign_that_a_column_shares(form):
    for header in "a,b\n", "":
        assert (
            read(header + "".join(f"{form.format(x)},{y}\n" for x, y in POINTS)).points.tolist()
            == POINTS
        )


def test_a_column_that_decides_everything_is_named(cli):
    Path("a.csv").write_text("length,mass\n10,900\n11,950\n50,4000\n52,4100\n")
    assert "'mass' has 100.0% of the variance" in cli("cluster", "a.csv", "-k", 2).stderr
    assert cli("cluster", "a.csv", "-k", 2, "--standardize").stderr == ""


def test_the_elbow_of_a_table(cli):
    Path("a.csv").write_text("0\n2\n10\n")
    (record,) = cli("sweep", "a.csv", "--json", "--plot").records
    assert [(point["k"], point["sse"]) for point in record["points"]] == [(1, 56), (2, 2), (3, 0)]
    assert "96.4%" in cli("sweep", "a.csv").stdout


@pytest.mark.parametrize("error", ["#DIV/0!", "#VALUE!", "#NAME?", "#NV", "Err:502"])
@pytest.mark.parametrize("row", ["{},2", "2,{}", "{0},{0}"])
def test_a_formulas_error_is_a_missing_value(cli, error, row):
    Path("a.csv").write_text(f"x,y\n{row.format(error)}\n1,1\n5,5\n")
    assert "--drop-missing" in cli("cluster", "a.csv", "-k", 2, status=1).stderr
    (record,) = cli("cluster", "a.csv", "-k", 2, "--drop-missing", "--json").records
    assert (record["points"], record["dropped"]) == (2, 1)


@pytest.mark.parametrize("footer", ["Average,4,27", "Mean,4.3,26.7\nSD,4.2,20.8", "Median,3,20"])
def test_a_footer_is_no_point(cli, footer):
    Path("a.csv").write_text(f"name,x,y\nMax,1,10\nMin,3,20\nMean Joe,9,50\n{footer}\n")
    assert "line 5 is a row of" in cli("cluster", "a.csv", "-k", 2, status=1).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1251", "shift_jis"])
def test_appending_keeps_the_encoding_and_replaces_earlier_labels(cli, encoding):
    rows = "x,t{}\n1,Привет{}\n2,Я{}\n9,b{}\n"
    Path("a.csv").write_bytes(rows.format(*[""] * 4).encode(encoding))
    cli("cluster", "a.csv", "-k", 3, "--append")
    (record,) = cli("cluster", "a-k3.csv", "-k", 2, "--append", "-o", "b.csv", "--json").records
    assert record["columns"] == ["x"]
    assert Path("b.csv").read_bytes() == rows.format(",cluster", ",0", ",0", ",1").encode(encoding)
