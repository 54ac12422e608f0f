import argparse
import sys

from scripts import generate

parser = argparse.ArgumentParser(prog="python -m scripts.generate", description=generate.__doc__)
parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file is stale")
check = parser.parse_args().check
stale = generate.stale_files()
for path, text in stale.items():
    print("Stale:" if check else "Writing", path.relative_to(generate.ROOT))
    if not check:
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
sys.exit(1 if check and stale else 0)
