"""Text that is fit for a page: in the form's terms, without secrets, and in valid UTF-8."""

import re

from seal_py.core.secrets import masked
from seal_py.web.boxes import SCRIPT

_OPTIONS = "under More options"
_SCRIPT = re.escape(SCRIPT)
# What a message says to users of the command line, and what those of the form can do instead.
_IN_THE_FORM = {
    r"Add --input-format (\w+)": rf"Set the Input format to \1, {_OPTIONS}",
    r"add --input-format (\w+)": rf"set the Input format to \1, {_OPTIONS}",
    r"name it with --input-format": f"set the Input format, {_OPTIONS}",
    r"Add -D (.+?)=VALUE": rf"Add the line \1=VALUE to the Settings, {_OPTIONS}",
    r"Give it the files it needs with --file": "Open other files by their absolute paths",
    r"--num-reducers must": "The number of reducers must",
    r"Give -r the FASTA": "Start seal web with -r and the FASTA",
    r"put --work-dir or the output on another disk": "give seal web a --dir on another disk",
    rf"^{_SCRIPT} can't be run": "The code can't be run",
    rf'  File "{_SCRIPT}", line \d+, in .*\n(    .*\n)*': "",
}


def for_the_form(message: str) -> str:
    for pattern, replacement in _IN_THE_FORM.items():
        message = re.sub(pattern, replacement, message)
    return showable(message)


def showable(text: str) -> str:
    """The text without secrets, in valid UTF-8. Names that differ in other bytes stay different."""
    return masked(text).encode(errors="backslashreplace").decode()
