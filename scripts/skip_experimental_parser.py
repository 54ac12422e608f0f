"""Makes pip take dbt's experimental parser for installed, in the environment that runs this script.

dbt-core requires that package, whose build downloads a binary that no test uses. pip cannot leave a requirement out.
"""

import sysconfig
from pathlib import Path

NAME, VERSION = "dbt_core_experimental_parser", "2.999"

record = Path(sysconfig.get_path("purelib"), f"{NAME}-{VERSION}.dist-info")
record.mkdir(exist_ok=True)
(record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {NAME}\nVersion: {VERSION}\n")
