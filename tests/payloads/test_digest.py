from unittest.mock import patch

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from horncell.payloads import digest
from horncell.payloads.payload import Payload


@given(st.lists(st.none() | st.text(), max_size=8))
def test_short_and_long_columns_of_text_are_hashed_in_one_form(texts):
    frame = pl.DataFrame({"text": texts}, {"text": pl.String})
    short = digest.digest_of(Payload(rows=frame))
    with patch.object(digest, "FEW_ROWS", 0):
        assert digest.digest_of(Payload(rows=frame)) == short
