from tests.support.server import say
from tests.support.trials import run_trials


def test_a_local_trial_sends_only_our_text_and_a_rambling_reply_is_cut_short(project, server):
    server.agent = lambda request: say("On and on", stop="max_tokens", stall=len(server.requests) > 1)
    (transcript,) = run_trials(project, [{"system": "bare", "instructions": "Be short."}])
    assert (transcript.status, transcript.replies) == ("ok", ("On and on",)) and len(server.requests) <= 2
    first = server.requests[0]
    assert not first.tools and "Be short." in first.system and len(first.text) < 500
