"""Install one CJK face in the root named by argv[1], and write matplotlib's font cache for it."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

FACE = "usr/share/fonts/NotoSansCJKjp-Regular.ttf"


def install_face(root: Path) -> None:
    (root / FACE).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(root / "usr/fonts/NotoSansCJKjp-VF.ttf", root / FACE)


def write_cache(root: Path) -> None:
    """List matplotlib's own fonts and the CJK face by their paths in a sandbox, and none of the host's."""
    import matplotlib
    from matplotlib import font_manager

    manager = font_manager.fontManager
    manager.ttflist, manager.afmlist = [], []
    for font in sorted(Path(matplotlib.get_data_path(), "fonts").rglob("*.[at][ft][mf]")):
        manager.addfont(font)
    manager.addfont(root / FACE)
    cache = root / f"usr/share/sandchain/matplotlib/fontlist-v{font_manager.FontManager.__version__}.json"
    cache.parent.mkdir(parents=True, exist_ok=True)
    font_manager.json_dump(manager, cache)
    import json

    fonts = json.loads(cache.read_text())
    for entry in fonts["ttflist"]:
        if entry["fname"].endswith(FACE):
            entry["fname"] = "/" + FACE
    cache.write_text(json.dumps(fonts, sort_keys=True))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as config:
        os.environ["MPLCONFIGDIR"] = config
        install_face(Path(sys.argv[1]))
        write_cache(Path(sys.argv[1]))
