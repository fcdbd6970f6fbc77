#!/usr/bin/env python
"""Unpack the Latin letters of Google Fonts' families, from Fontsource's packages on npm."""

import argparse
import json
import re
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import urlopen

CATALOGUE = "google-font-metadata"
# Their packages are very large, for the same Latin letters as other families have.
LARGE_SCRIPTS = re.compile("japanese|korean|chinese|emoji")
# These draw no letters, hardly legible ones, or the same ones as a sibling.
LEFT_OUT = re.compile(
    r"barcode|^flow-|redacted|wavefont|linefont|yarndings|charted|guides|symbols|math|^noto-.*-"
    r"|^playwrite-(?!us-trad$|de-grund$|fr-moderne$)|^edu-.*-(dots|arrows|pre)|^rubik-(?!mono|dirt)"
    r"|^(anek|baloo|tiro|hind|ibm-plex-sans|playpen-sans|bitcount|alumni-sans|im-fell)-(?!english$)"
    r"|^sixtyfour|^zilla-slab-h|^libertinus-key|^danfo|^ballet|^moirai|^kumar|^geostar|^honk"
    r"|^nabla|^blaka|^foldit|^bungee-(spice|tint|outline)|-ink$|-fun$|^cairo-play|^kalnia-glaze"
    r"|^major-mono|^jacquard|^stalinist|^warnes|^butcherman|^bonbon|^astloch|^monofett|^workbench|^hanalei"
    r"|^micro-5|^noto-music|^qahiri|^sankofa|^bytesized|underline|^sirivennela"
    r"|^badeen|^coral-p|^ponnala|^plaster|^raleway-dots|hairline|^oi$|^almendra-d|^asset|^exile"
)
DOTTED = "doto", "bitcount", "handjet", "tiny5", "vt323", "silkscreen", "jersey-10", "pixelify-sans"


def fetch(registry: str, package: str) -> tarfile.TarFile:
    """The latest release of a package."""
    with urlopen(registry + quote(package, "@")) as response:
        about = json.load(response)
    with urlopen(about["versions"][about["dist-tags"]["latest"]]["dist"]["tarball"]) as response:
        return tarfile.open(fileobj=BytesIO(response.read()))


def unpack(registry: str, target: Path, family: dict[str, Any]) -> None:
    """Keep a family's regular weight, and its heaviest up to 800."""
    name = family["id"]
    folder = target / ("dotted" if name in DOTTED else family["category"].split("-")[0])
    folder.mkdir(parents=True, exist_ok=True)
    weights = {min((abs(w - wanted), w) for w in family["weights"])[1] for wanted in (400, 800)}
    files = {f"package/files/{name}-latin-{weight}-normal.woff2" for weight in weights}
    try:
        archive = fetch(registry, f"@fontsource/{name}")
    except HTTPError as error:
        print(f"Skipping {name}: {error}")
        return
    for member in archive:
        if member.name in files and (file := archive.extractfile(member)):
            (folder / Path(member.name).name).write_bytes(file.read())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    target = parser.parse_args().folder
    registry = subprocess.check_output(["npm", "config", "get", "registry"], text=True).strip()
    catalogue = fetch(registry, CATALOGUE).extractfile("package/data/google-fonts-v2.json")
    assert catalogue
    families = [
        family
        for name, family in json.load(catalogue).items()
        if "latin" in family["subsets"]
        and not (LEFT_OUT.search(name) or LARGE_SCRIPTS.search(str(family["subsets"])))
    ]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(partial(unpack, registry, target), families))
    print(f"{len(list(target.glob('*/*')))} fonts are in {target}")


if __name__ == "__main__":
    main()
