"""The command, while the api is killed under it."""

from tests.integration.cli.shell import Headrace
from tests.support.api import bash, workflow
from tests.support.jobs import gate


def test_a_run_and_its_log_are_followed_through_a_restart_of_the_api(stack, api, tmp_path, scratch):
    with Headrace(tmp_path, data=stack.data, workspace=api.workspace) as headrace:
        script = "echo early; " + gate("a", scratch, then="echo late")["script"]
        headrace.write("w.json", workflow(bash("a", script)))
        headrace("apply", "w.json")
        run = headrace.start("run", "w")
        run.wait_for("running")
        log = headrace.start("logs", "w", "--follow", "--stream", "run")
        log.wait_for("early")
        stack.kill("api")
        (scratch / "open").touch()
        assert (run.finish(), log.finish()) == (0, 0)
        assert "a  →  late" in run.output
        assert [line for line in log.output.splitlines() if "away" not in line] == ["early", "late"]
