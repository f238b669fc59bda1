import pytest

from seal_py.core.secrets import masked


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://lab:pw@host/r.fq", "https://lab:***@host/r.fq"),
        ("ftp://lab:p@ss:w@host:21/a@b", "ftp://lab:***@host:21/a@b"),
        ("https://token@host/r.fq", "https://***@host/r.fq"),
        ("https://h/r.fq?Sig=a%2F=&Expires=1", "https://h/r.fq?Sig=***&Expires=***"),
        ("https://h/r.fq?bare-token", "https://h/r.fq?***"),
        ("Can't use https://h/r?sig=x: gone.", "Can't use https://h/r?sig=***: gone."),
        (
            "-1 'https://h/a?s=x' -2 'https://h/b?s=y'",
            "-1 'https://h/a?s=***' -2 'https://h/b?s=***'",
        ),
        ('["https://u:p@h/a?s=x","b@c?d"]', '["https://u:***@h/a?s=***","b@c?d"]'),
        (
            "s3://bucket/a@b/r.fq and /me/what?.fq",
            "s3://bucket/a@b/r.fq and /me/what?.fq",
        ),
    ],
)
def test_only_the_secrets_are_masked(text, shown):
    assert masked(text) == shown
    assert masked(shown) == shown
