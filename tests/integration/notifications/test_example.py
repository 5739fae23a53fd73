import itertools
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[3] / "examples/alerts"


def test_the_example_tells_of_its_failure_its_result_and_its_recovery(api):
    command = [sys.executable, EXAMPLE / "webhook.py", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as webhook:
        try:
            port = webhook.stdout.readline().split()[-1]
            api.apply((EXAMPLE / "alerts.yaml").read_text().replace("8701", port))
            assert api.run("alerts")["state"] == "failed"
            assert api.run("alerts", params={"rows": "5"})["state"] == "succeeded"
            subjects = (line[3:-1] for line in webhook.stdout if line.startswith("== "))
            told = set(itertools.islice(subjects, 3))
        finally:
            webhook.terminate()
    assert told == {"alerts failed", "The load is done", "alerts recovered"}
