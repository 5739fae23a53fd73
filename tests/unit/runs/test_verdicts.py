from headrace.runs.states import Stop
from headrace.runs.verdicts import verdict_on


def test_a_cancel_keeps_the_executors_doubt_that_the_work_has_ended():
    doubt = "the stop is unconfirmed: the node does not answer"
    assert verdict_on("stopped", doubt, Stop.CANCEL, None).error == doubt
    assert verdict_on("stopped", None, Stop.CANCEL, None).error is None
