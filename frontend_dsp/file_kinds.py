"""What a file is by its first bytes, so that a refusal can say so.

Marks under three bytes are left out, or made longer: raw features and bare PCM may start with anything.
"""

import re

AUDIO = "audio"
HEAD_BYTES = 512
_MARKS = {
    "an image": rb"\x89PNG|\xff\xd8\xff[\xdb\xe0-\xef\xfe]|GIF8[79]a|RIFF....WEBP|II\*\0\x08\0|MM\0\*\0\0"
    rb"|BM....\0{4}..\0\0[\x0c\x28\x6c\x7c]\0{3}|....ftyp(?:heic|avif|mif1)",
    AUDIO: rb"RIF[FX]|RF64|riff\.|fLaC|OggS|FORM....(?:AIF|8SVX|16SV)|\.snd|caff|NIST_1A|ID3[\2-\4]\0"
    rb"|....ftyp|\x1aE\xdf\xa3|#!AMR|0&\xb2u\x8ef|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]..\0{9,34}(?:Xing|Info)",
    "a compressed archive": rb"\x1f\x8b\x08[\0-\x1f]|BZh[1-9]1AY|\xfd7zXZ|\(\xb5/\xfd|7z\xbc\xaf|Rar!\x1a|\x04\"M\x18",
    "a zip archive": rb"PK\x03\x04|PK\x05\x06",
    "a tar archive": rb".{257}ustar",
    "a PDF document": rb"%PDF-",
    "an Office document": rb"\xd0\xcf\x11\xe0\xa1\xb1",
    "a program or firmware": rb"\x7fELF|MZ.{76}This program|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba\xbe|UF2\nWQ"
    rb"|:0[24]00000[24][0-9A-F]{6}|\xe9.{31}2T\xcd\xab",
    "a model": rb"....TFL3|\x08[\x03-\x0f]\x12[\x02-\x20][A-Za-z][\w.-]{3}",
    "a database": rb"SQLite format 3",
    "an HDF5 or MATLAB file": rb"\x89HDF\r\n|MATLAB \d\.\d MAT",
    "a Python pickle": rb"\x80[\4\5]\x95....\0{4}|\x80[\2\3]c(?:numpy|torch)",
    "a NumPy array": rb"\x93NUMPY",
}


def kind_of(head: bytes) -> str | None:
    """Such as "an image". None for text and for bytes with no known mark."""
    return next((kind for kind, mark in _MARKS.items() if re.match(mark, head, re.DOTALL)), None)
