"""How long whole commands take, each against the imports that it cannot do without."""

import compileall
import os
import sys
import tempfile
from pathlib import Path

from common import COMMAND, HD_209458, ROOT, run_measured

STAR = [
    *COMMAND,
    "star",
    *(f"{name}={','.join(map(str, v)) if isinstance(v, tuple) else v}" for name, v in HD_209458.items()),
]


def median_run(command, **options):
    return sorted(run_measured(command, **options) for _ in range(5))[2]


def against(title, measured, imports):
    baseline = median_run([sys.executable, "-c", f"import {imports}"])[0]
    print(f"{title}: {measured[0]:.2f} s, {measured[1]:.0f} MB; {measured[0] / baseline:.2f}x importing {imports}")


def main():
    compileall.compile_dir(ROOT / "starlord_like", quiet=1)  # as pip does
    with tempfile.TemporaryDirectory() as folder:
        fresh = os.environ | {"NUMBA_CACHE_DIR": folder, "STARLORD_LIKE_DATA": folder}
        against("first star ever", run_measured(STAR, env=fresh), "numba, h5py, scipy.special")
        against("star", median_run(STAR, env=fresh), "numba, h5py, scipy.special")
        against("--help", median_run([*COMMAND, "--help"]), "numba")
        run_measured([*STAR, "-o", f"{folder}/star.nc"])
        run_measured([*STAR, "--ess", "20000", "-o", f"{folder}/more.nc"])
        usual, more = (Path(folder, f"{name}.nc").stat().st_size for name in ("star", "more"))
        print(f"a saved star: {usual / 1e6:.2f} MB, and {more / usual:.1f}x that at ten times the ESS")
        show = [*COMMAND, "show", f"{folder}/star.nc"]
        against("show", median_run(show), "numba, h5py, scipy.special")
        against("show --report", median_run([*show, "--report", f"{folder}/star.html"]), "matplotlib.pyplot, corner")
        whole, bare = median_run([*STAR, "--report", f"{folder}/star.html"]), median_run(STAR)
        against("what --report adds to star", (whole[0] - bare[0], whole[1]), "matplotlib.pyplot, corner")


if __name__ == "__main__":
    main()
