import pytest

from service.convert.importing.label_file import read_labels
from service.errors import ModelError

LABELS = ("_silence_", "yes", "grüß gott")


def read(tmp_path, content, n_outputs=3):
    (tmp_path / "labels").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_labels(tmp_path / "labels", n_outputs)


@pytest.mark.parametrize(
    "content",
    [
        "_silence_\nyes\ngrüß gott",
        "\ufeff_silence_\r\n\r\n yes \r\ngru\u0308ß gott\r\n\r\n",
        "_silence_\ryes\rgrüß gott\r",
        "_silence_\r\nyes\r\ngrüß gott\r\n".encode("utf-16"),
        "_silence_\nyes\ngrüß gott\n".encode("cp1252"),
        'Label\n"_silence_",,\n"yes",,\n"grüß gott",,\n,,\n',
        "# the classes\n_silence_\nyes\ngrüß gott\n",
        "0 _silence_\n1 yes\n2 grüß gott\n",
        "index;label\n3;grüß gott\n1;_silence_\n2;yes\n",
        '"index","label"\n"0","_silence_"\n"1","yes"\n"2","grüß gott"\n',
        "_silence_\t0\nyes\t1\ngrüß gott\t2\n",
        "_silence_, yes, grüß gott\n",
        '["_silence_", "yes", "grüß gott"]',
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == LABELS


def test_numbers_in_names_are_not_a_numbering(tmp_path):
    assert read(tmp_path, "room 2\nroom 1\nroom 3\n") == ("room 2", "room 1", "room 3")
    assert read(tmp_path, "2\n1\n0\n") == ("2", "1", "0")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("yes\nno\n", "2 labels .* 3 outputs"),
        ("My words\nyes\nno\ngo\n", "4 labels"),
        ("yes\nno\nYes\n", "twice"),
        ("0 yes\n1 no\n5 go\n", "numbered"),
        ("index,label\n0,\n1,\n2,\n", "names none"),
        ("yes,ja\nno,nein\ngo,los\n", "several columns"),
    ],
)
def test_an_unclear_file_is_refused(tmp_path, content, message):
    with pytest.raises(ModelError, match=message):
        read(tmp_path, content)
