"""Changes that know about text. Flipped bytes alone seldom keep a line or a JSON document readable."""

import re

_NUMBER = re.compile(rb"[0-9]+(?:\.[0-9]+)?")
_WORD = re.compile(rb'"[^"\n]*"|[\w.-]+')
_GROUP = re.compile(rb"\[[^][]*\]|\{[^{}]*\}")
_LINE = re.compile(rb"^.*\n", re.MULTILINE)
_LINES = re.compile(rb"^(?:.*\n){1,3}", re.MULTILINE)
_MEMBER = re.compile(rb"(?<=[\[,])\s*\{(?:[^{}]|\{[^{}]*\})*\}")
_PIECE = re.compile(rb"\w+|\W")
_PAIR = re.compile(rb"\w+\W")
_NUMBERS = [
    *(b"0", b"-1", b"1e999", b"1e-320", b"NaN", b"0x", b"1.2.3", b"99", b"9" * 10, b"9" * 19, b"9" * 400, b"9" * 5000),
    *("\N{SUPERSCRIPT TWO}".encode(), "\N{ARABIC-INDIC DIGIT THREE}".encode()),
]
_VALUES = [
    b"",
    b'""',
    b"null",
    b"true",
    b"[]",
    b"{}",
    b"[[]]",
    b"[{}]",
    b"1.5",
    rb'"\ud800"',
    rb'"\u0000"',
    b"Infinity",
]


def mutate(data, chance):
    pattern, change = chance.choices(
        [
            (_NUMBER, lambda _: chance.choice(_NUMBERS)),
            (_WORD, lambda _: chance.choice(_VALUES)),
            (_WORD, lambda _: chance.choice(_WORD.findall(data))),
            (_GROUP, lambda _: chance.choice(_VALUES)),
            (_LINE, lambda line: chance.choice([b"", line * 2, chance.choice(_LINE.findall(data)) + line])),
        ],
        weights=[8, 8, 4, 3, 6],
    )[0]
    return _change_one(data, pattern, change, chance)


def stretch(data, chance, size):
    """With a character, a word, some lines or a member of a JSON list repeated until it fills `size` bytes."""
    pattern = chance.choices([_PIECE, _PAIR, _LINE, _LINES, _MEMBER], weights=[6, 3, 1, 1, 1])[0]
    joint, ending = (b",", b"") if pattern is _MEMBER else (b"", chance.choice([b"", b"!"]))
    return _change_one(data, pattern, lambda piece: joint.join([piece] * (size // len(piece))) + ending, chance)


def _change_one(data, pattern, change, chance):
    places = list(pattern.finditer(data))
    if not places:
        return data
    place = chance.choice(places)
    return data[: place.start()] + change(place[0]) + data[place.end() :]
