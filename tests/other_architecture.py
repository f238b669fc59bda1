"""Running the project's C on Arm if this is x86-64, and the other way round."""

import platform
import tempfile
from pathlib import Path

from tests.support import PROJECT, run

OTHER, OTHER_KERNELS = ("aarch64", "neon") if platform.machine() == "x86_64" else ("x86_64", "avx2")


def cross_compile(driver, folder, *patterns):
    """`patterns` name the sources under seal_py. It optimises enough to fuse a multiply and add."""
    flags = ["-O2", "-std=gnu11", "-ffp-contract=off", f"-I{PROJECT}/seal_py", f"-I{PROJECT}"]
    sources = [path for each in patterns for path in sorted(PROJECT.glob(f"seal_py/{each}"))]
    run(f"{OTHER}-linux-gnu-gcc", *flags, "-static", driver, *sources, "-lm", "-o", folder / "run")
    return folder / "run"


def on_other_architecture(driver, *arguments, **arrays):
    """The bytes of each array that the compiled driver saves. See arrays.h."""
    folder = Path(tempfile.mkdtemp(dir=driver.parent))
    for name, array in arrays.items():
        (folder / name).write_bytes(bytes(array))
    run(f"qemu-{OTHER}", "-cpu", "max", driver, *arguments, cwd=folder)
    return {path.stem: path.read_bytes() for path in folder.glob("*.out")}
