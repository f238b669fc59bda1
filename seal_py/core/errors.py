"""The failures that Seal explains to its user, without a traceback."""

import errno

from seal_py.core.secrets import masked


class SealError(Exception):
    """The job cannot go on. The message says where, why, and what to do."""

    keeps_work = True
    """Whether the same command may carry on from the tasks that were finished."""

    def __str__(self) -> str:
        return masked(super().__str__())


class InputError(SealError):
    """An input is wrong. Trying again cannot help, so the task is not retried."""

    keeps_work = False


class UsageError(SealError):
    """The options contradict each other or make no sense: exit status 2."""

    keeps_work = False


class LostWork(SealError):
    """A task's file is missing or damaged. The run makes it again."""

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self.url = url

    def __str__(self) -> str:
        return masked(f"The work file {self.url} is missing or damaged.")


class LostBlock(SealError):
    """No worker has a good copy of some part of a file in the store."""


def is_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def explain_os_error(error: OSError) -> SealError:
    """What the system refused, in the user's terms."""
    if is_full(error):
        return SealError(
            f"There is no room left on the disk to write {error.filename or 'the output'} "
            f"({error.strerror}). Free some space and run the same command again, "
            "or put --work-dir or the output on another disk."
        )
    if error.filename and error.strerror:
        return SealError(f"Can't use {error.filename}: {error.strerror}.")
    return SealError(f"{type(error).__name__}: {error}")
