"""For dbt's own Python: replaces a JSON file of `dbt ls` arguments with the answers, all from one parse."""

import json
import sys
from pathlib import Path

from dbt.cli.main import dbtRunner

COMMON = ["--quiet", "--no-write-json", "--log-level-file=none", "--no-send-anonymous-usage-stats"]

file = Path(sys.argv[1])
runner = dbtRunner(manifest=dbtRunner().invoke(["parse", "--no-partial-parse", *COMMON]).result)
answers = []
for arguments in json.loads(file.read_text()):
    done = runner.invoke(["ls", *COMMON, "--resource-type=all", "--output=json", "--output-keys=unique_id", *arguments])
    assert done.success, (arguments, done.exception)
    answers.append([json.loads(line)["unique_id"] for line in done.result])
file.write_text(json.dumps(answers))
