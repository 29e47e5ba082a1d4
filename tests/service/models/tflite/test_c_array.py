import pytest
from hypothesis import given
from hypothesis import strategies as st

from service.errors import ModelError
from service.models.tflite.c_array import model_in_source

HEAD = b"\x1c\0\0\0TFL3"
DATA = HEAD + bytes(range(256))


def numbers(data, form="0x{:02x}"):
    return ", ".join(form.format(byte) for byte in data)


def literal(data):
    """As Python's and TensorFlow's generators write a string: letters as they are, and the rest in octal."""
    return "".join(chr(byte) if chr(byte).isascii() and chr(byte).isalpha() else f"\\{byte:03o}" for byte in data)


FORMS = {
    "xxd": lambda data: f"unsigned char m[] = {{\n {numbers(data)}\n}};\nunsigned int m_len = {len(data)};",
    "decimal": lambda data: f"alignas(16) const uint8_t m[{len(data)}] PROGMEM = {{{numbers(data, '{}')},}};",
    "upper": lambda data: f"const uint8_t m[] __attribute__((aligned(8))) = {{{numbers(data, '0X{:X}U')}}};",
    "signed": lambda data: f"const int8_t m[] = {{{numbers((byte - 256 * (byte > 127) for byte in data), '{}')}}};",
    "octal": lambda data: f"const char m[] {{{numbers(data, '0{:o}')}}};",
    "comments": lambda data: f'/* {{1}} */ char m[] = {{ // "{{\n{numbers(data, "{} /* , */")} }}; // }}',
    "namespace": lambda data: f"namespace a {{ int b[] = {{1, 2}}; char c[] = {{{numbers(data)}}}; }}",
    "bare": numbers,
    "macro": lambda data: f"#define M {{ \\\n {numbers(data)} \\\n}}",
    "string": lambda data: f'const char m[] =\n "{literal(data[:6])}"\n "{literal(data[6:])}";',
    "hex string": lambda data: 'const char m[] = {"' + "".join(f"\\x{byte:02x}" for byte in data) + '"};',
}


@pytest.mark.parametrize("form", FORMS)
@given(body=st.binary(max_size=60))
def test_reads_an_array_however_it_is_written(form, body):
    assert model_in_source(FORMS[form](HEAD + body)) == HEAD + body


def test_passes_over_a_model_that_is_commented_out():
    assert model_in_source(f"/* {FORMS['xxd'](HEAD)} */ {FORMS['xxd'](DATA)}") == DATA


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("extern const unsigned char g_model[];", "not its declaration"),
        (FORMS["xxd"](DATA)[:300], "cut short"),
        (FORMS["xxd"](DATA).replace("0x80", "0x180"), '"0x180", which is not a byte'),
        (FORMS["xxd"](DATA).replace("0x80", "..."), '"...", which is not a byte'),
        (f"char a[] = {{{numbers(HEAD)}}}; char b[] = {{{numbers(DATA)}}};", r"several models \(a, b\)"),
    ],
    ids=lambda value: value[:20],
)
def test_says_what_is_wrong(source, message):
    with pytest.raises(ModelError, match=message):
        model_in_source(source)
