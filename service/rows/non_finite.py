"""NaN and Infinity, which JSON lacks but Python's encoders write."""

import re

# A string is matched too, so that the words are not looked for inside it.
_STRING_OR_NON_FINITE = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|(NaN)|-?Infinity')


def with_non_finite_as(text: bytes, *, nan: bytes, infinity: bytes) -> bytes:
    """`text` with valid JSON in place of those words."""
    if b"NaN" not in text and b"Infinity" not in text:
        return text

    def replacement(match: re.Match[bytes]) -> bytes:
        if match[1]:
            return match[1]
        if match[2]:
            return nan
        return infinity

    return _STRING_OR_NON_FINITE.sub(replacement, text)
