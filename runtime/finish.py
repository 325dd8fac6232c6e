"""Install a CJK face in the root named by argv[1], and write matplotlib's font cache for it.

The root's own Python runs this as the root is built, once the locked packages are installed.
"""

import json
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

VARIABLE_FACE = "usr/fonts/NotoSansCJKjp-VF.ttf"
FONTS = {
    400: "usr/share/fonts/NotoSansCJKjp-Regular.ttf",
    700: "usr/share/fonts/NotoSansCJKjp-Bold.ttf",
}
# Code that plots Chinese often asks for one of the other names.
NAMES = ("Noto Sans CJK JP", "Noto Sans CJK SC", "SimHei", "Microsoft YaHei")


def cut_fonts(root: Path) -> None:
    """Fix the weight of the variable face, which matplotlib would draw at its thinnest."""
    harfbuzz = import_module("uharfbuzz")
    face = harfbuzz.Face((root / VARIABLE_FACE).read_bytes())
    for weight, name in FONTS.items():
        plan = harfbuzz.SubsetInput()
        plan.keep_everything()
        plan.pin_axis_location(face, "wght", weight)
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(harfbuzz.subset(face, plan).blob.data)


def write_cache(root: Path) -> None:
    """List matplotlib's fonts and the CJK ones, by their paths in a sandbox."""
    own_fonts = Path(import_module("matplotlib").get_data_path(), "fonts")
    font_manager = import_module("matplotlib.font_manager")
    manager = font_manager.fontManager
    manager.ttflist, manager.afmlist = [], []
    for font in sorted([*own_fonts.rglob("*.ttf"), *own_fonts.rglob("*.afm")]):
        manager.addfont(font)

    name = f"fontlist-v{font_manager.FontManager.__version__}.json"
    cache = root / "usr/share/sandchain/matplotlib" / name
    cache.parent.mkdir(parents=True, exist_ok=True)
    font_manager.json_dump(manager, cache)
    fonts = json.loads(cache.read_text())
    fonts["ttflist"] += [
        {
            "__class__": "FontEntry",
            "fname": "/" + path,
            "name": family,
            "weight": weight,
            "size": "scalable",
        }
        for family in NAMES
        for weight, path in FONTS.items()
    ]
    cache.write_text(json.dumps(fonts, sort_keys=True))


def main(root: Path) -> None:
    cut_fonts(root)
    for face in (root / "usr/fonts").glob("Noto*"):
        face.unlink()
    with tempfile.TemporaryDirectory() as config:
        os.environ["MPLCONFIGDIR"] = config
        write_cache(root)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
