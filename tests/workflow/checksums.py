"""What `md5sum --check` would say of a results folder."""

import hashlib


def check_sums(output, but=None):
    lists = ("checksums.md5", "projects/*/checksums.md5")
    for checksums in (path for pattern in lists for path in output.glob(pattern)):
        check_list(checksums, but)


def check_list(checksums, but=None):
    for line in checksums.read_text().splitlines():
        content = (checksums.parent / line[34:]).read_bytes()
        assert line[34:] == but or hashlib.md5(content).hexdigest() == line[:32], line
