"""Passwords and signatures in URLs, which no header, record, message or log may show."""

import re

MASK = "***"

_URL = re.compile(r"(?<=\w://)[^\s\"\\]+")
_LOGIN = re.compile(r"^(?:([^:/?@]*:))?[^/?]*@")
# Any value may be the secret one. Quotes and punctuation after a URL belong to the sentence.
_QUERY_VALUE = re.compile(r"(?<=[?&])([^=&]*=)?[^&]*[^&'.,:;)\]]")


def masked(text: str) -> str:
    """`text` with the password and the query's values of every URL in it replaced."""
    return _URL.sub(lambda url: _masked_url(url[0]), text)


def _masked_url(after_scheme: str) -> str:
    place, mark, query = _LOGIN.sub(rf"\1{MASK}@", after_scheme).partition("?")
    return place + _QUERY_VALUE.sub(rf"\1{MASK}", mark + query)
