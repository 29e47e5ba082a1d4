import pytest

from frontend_dsp.delimited_text import find_separator, split_cells


def are_numbers(cells):
    return all(cell.replace(",", "", 1).replace(".", "", 1).isdigit() for cell in cells)


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ("1.5,2.5\n3,4", ","),
        ("1,5;2,5\n3;4", ";"),
        ("1,5 2,5\n3,5   4,5", " "),
        ("1\t2\n3\t4", "\t"),
        ("1 | 2\n3 | 4", "|"),
        ("Take 1; desk; left\nby Ana; Bo\n1,2", ","),
        ('"1,5","2,5"', ","),
        ("1\n2", " "),
        ("", " "),
    ],
)
def test_the_separator_is_the_one_that_gives_rows(text, separator):
    assert find_separator(text.split("\n"), are_numbers) == separator


def test_only_the_given_separators_are_tried():
    assert find_separator(["a|b,c"], any, among=",;") == ","


def test_quotes_keep_a_cell_whole():
    assert split_cells('1, "go, on" ,', ",") == ["1", "go, on", ""]
    assert split_cells(' 1 \t "go on"', " ") == ["1", "go on"]
