import json
import re

import cbor2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from horncell.errors import HorncellError
from horncell.front.rpc import cbor

FLOATS = st.floats(allow_nan=False, allow_infinity=False)
EDGES = st.sampled_from(
    [sign * 2**bits + nudge for bits in (7, 15, 31, 63) for sign in (1, -1) for nudge in (-1, 0)]
)
VECTORS = st.one_of(st.lists(kind, min_size=16, max_size=20) for kind in (FLOATS, EDGES, FLOATS | EDGES))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | FLOATS | st.text() | VECTORS | EDGES.map(lambda n: [n] * 16),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)
# RFC 8746, figure 6.
DTYPES = {64: "u1", 65: ">u2", 66: ">u4", 67: ">u8", 68: "u1", 69: "<u2", 70: "<u4", 71: "<u8"}
DTYPES |= {72: "i1", 73: ">i2", 74: ">i4", 75: ">i8", 77: "<i2", 78: "<i4", 79: "<i8"}
DTYPES |= {80: ">f2", 81: ">f4", 82: ">f8", 84: "<f2", 85: "<f4", 86: "<f8"}


@given(VALUES)
def test_both_codecs_carry_the_same_values(value):
    text = json.dumps(value)
    assert json.dumps(cbor.decode(cbor.from_json(text.encode()))) == text


@given(st.binary(max_size=12))
def test_any_bytes_are_json_or_refused(data):
    try:
        value = cbor.decode(data)
    except HorncellError as error:
        assert error.code == "invalid_cbor"
    else:
        assert json.loads(json.dumps(value, allow_nan=False)) == value


@pytest.mark.parametrize("tag", DTYPES)
def test_typed_arrays(tag):
    numbers = np.array([0, 1, -2, 100]).astype(DTYPES[tag])
    assert cbor.decode(cbor2.dumps(cbor2.CBORTag(tag, numbers.tobytes()))) == numbers.tolist()


def test_matrices_in_either_order():
    for tag, items in ((40, [2, 4, 8, 4, 16, 255]), (1040, [2, 4, 4, 16, 8, 255])):
        matrix = cbor2.CBORTag(tag, [[2, 3], cbor2.CBORTag(64, bytes(items))])
        assert cbor.decode(cbor2.dumps(matrix)) == [[2, 4, 8], [4, 16, 255]]


@pytest.mark.parametrize(
    "data",
    [
        *map(cbor2.dumps, (b"bytes", {1: 2}, {b"key": 2}, [float("nan")], re.compile("a"), {1}, 1 << 4000)),
        cbor2.dumps(cbor2.undefined),
        cbor2.dumps(cbor2.CBORTag(86, b"short")),
        cbor2.dumps(cbor2.CBORTag(40, [[10**9, 0], []])),
        cbor2.dumps([["shared"]] * 2, value_sharing=True),
        cbor2.dumps(["repeated"] * 2, string_referencing=True),
        b"\x01\x01",
        b"\xa2\x61a\x01\x61a\x02",
        b"\x9b\x00\x00\x00\xff\xff\xff\xff\xff",
        b"\x81" * 150 + b"\x01",
        b"\x81" * 5000 + b"\x01",
    ],
    ids=range(17),
)
def test_what_json_cannot_say_is_refused(data):
    with pytest.raises(HorncellError):
        cbor.decode(data)
