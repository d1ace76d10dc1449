"""A test's cassette opens at its first call, while its other threads go on beginning work."""

import threading

from agentroute import Agent
from agentroute_harness import Cassette
from agentroute_harness.cassettes.timeline import Timeline


def test_work_that_begins_while_the_cassette_is_being_made_is_watched(project, server):
    project.write(
        "test_app.py",
        """
        import threading
        from concurrent.futures import ThreadPoolExecutor

        from agentroute import Agent
        from agentroute_harness.calls.work import current_work
        from agentroute_harness.calls.work_hooks import unwatched_work

        def test_late(monkeypatch):
            taken, begun, answered = threading.Event(), threading.Event(), threading.Event()
            take = unwatched_work.take

            def take_and_pause():
                earlier = take()
                taken.set()
                begun.wait(0.3)
                return earlier

            def look_up():
                answered.wait(20)
                return current_work().number

            monkeypatch.setattr(unwatched_work, "take", take_and_pause)
            with ThreadPoolExecutor() as pool:
                asking = pool.submit(Agent("a", model="m").run, "Hi")
                assert taken.wait(20)
                lookup = pool.submit(look_up)
                begun.set()
                asking.result()
                answered.set()
            assert lookup.result() == 1, "The cassette has not numbered this job."
        """,
    )

    project.pytest("--record").expect(0)


def test_no_thread_goes_on_before_the_order_has_been_read(record, path, monkeypatch):
    record(lambda: Agent("a", model="m").run("Hi"))
    session, steps = Cassette(path).session, []
    other = threading.Thread(target=lambda: (session.open(), steps.append("other goes on")))

    def expect(timeline, stored):
        other.start()
        other.join(0.2)
        steps.append("order read")

    monkeypatch.setattr(Timeline, "expect", expect)
    session.open()
    other.join()
    session.close("passed")

    assert steps == ["order read", "other goes on"]
