"""Payment card numbers, which a reader keeps as text and redaction hides."""

import re

_ISSUERS = re.compile(
    r"4\d{15}(\d{3})?|(5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}|3[47]\d{13}"
    r"|(6011|64[4-9]\d|6[25]\d\d|352[89]|35[3-8]\d|220[0-4]|5018|5020|5038|5893|6304|6759|676[1-3])\d{12,15}"
    r"|3(0[0-5]|[689]\d)\d{11}(\d\d)?",
    re.ASCII,
)
_DOUBLED = bytes.maketrans(b"0123456789", b"0246813579")


def is_card(number: str) -> bool:
    """Whether bare digits have an issuer's prefix and length, and pass the Luhn check."""
    if not _ISSUERS.fullmatch(number):
        return False
    digits = number.encode()
    return (sum(digits[::-2]) + sum(digits[-2::-2].translate(_DOUBLED)) - ord("0") * len(digits)) % 10 == 0
