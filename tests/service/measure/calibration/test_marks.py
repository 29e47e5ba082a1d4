import pytest
from hypothesis import given
from hypothesis import strategies as st

from frontend_dsp import KwscopeError
from service.measure.calibration.marks import read_marks


def marks_of(folder, text, encoding="utf-8"):
    (folder / "marks.txt").write_bytes(text.encode(encoding))
    return [(mark.label, round(mark.start, 6), round(mark.end, 6)) for mark in read_marks(folder / "marks.txt")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "1.500000\t2.000000\tyes\n61.250000\t62.000000\tgo on\n",
        "1,500000\t2,000000\tyes\r\n\\\t100,0\t3000,0\r\n61,250000\t62,000000\tgo on\r\n",
        "61.25,62,go on\n\n,,\n1.5,2,yes",
        '# by ear\n1.5, 2, "yes"\n61.25, 62, "go on"',
        "1,5;2;yes\n61,25;62;go on",
        '"1,5",2,yes\n"61,25",62,go on',
        "yes,1.5,2\ngo on,1:01.25,0:01:02",
        "Take 2\n\nWord;End time (s);Start time (s);Note\nyes;2;1.5;loud\ngo on;62;61.25;",
        "id,startMs,duration_ms,label\n1,1500,500,yes\n2,61250,750,go on",
        "start (s),duration (ms),label\n1.5,500,yes\n61.25,750,go on",
        "start_ms,length [sec],label\n1500,0.5,yes\n61250,0.75,go on",
        "start,duration_ms,label\n1.5,500,yes\n1:01.25,750,go on",
        "start (ms),end,label\n1500,2000,yes\n1:01.25,62000,go on",
        "start_sample,end_sample,label\n24000,32000,yes\n980000,992000,go on",
        "start (min);end (µs);label\n0,025;2000000;yes\n61,25 s;62000000;go on",
        '1.5  2.0  yes\n61.25 62 "go on"',
    ],
)
def test_every_form_gives_the_same_marks(tmp_path, text, encoding):
    assert marks_of(tmp_path, text, encoding) == [("yes", 1.5, 2), ("go on", 61.25, 62)]


@pytest.mark.parametrize("time", ["1,234.5", "1.234,5", "1\u00a0234,5", "20:34.5", "1234500 ms"])
def test_long_times(tmp_path, time):
    assert marks_of(tmp_path, f"1\t2\tno\n1234\t{time}\tyes")[1] == ("yes", 1234, 1234.5)


def test_a_point_reaches_half_a_second_either_way(tmp_path):
    assert marks_of(tmp_path, "3\t3\tno\n") == marks_of(tmp_path, "time,word\n3,no") == [("no", 2.5, 3.5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no marks"),
        ("1,2,yes\n3,0.5,no", "line 2.*ends before it starts"),
        ("1,2,yes\n-3,4,no", "line 2"),
        ("1,2,yes\nsoon,later,no", "line 2"),
        ("1,2,yes\n3,4,", "line 2"),
        ("1,2,yes\n,4,no", "line 2"),
        ("1,2,yes\n#DIV/0!,4,no", "line 2"),
        ("1,5,2,0,yes", "add a header"),
        ("start,end,label\n1,nan,yes", '"nan" is not a time'),
    ],
)
def test_a_doubtful_line_is_named(tmp_path, text, message):
    with pytest.raises(KwscopeError, match=message):
        marks_of(tmp_path, text)


@given(st.text('0123456789.,;:\t\n "e-yes\\#', max_size=60))
def test_any_text_gives_ordered_marks_or_a_message(tmp_path, text):
    try:
        marks = marks_of(tmp_path, text)
    except KwscopeError:
        return
    assert marks and all(label and 0 <= start <= end for label, start, end in marks)
