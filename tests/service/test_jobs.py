import asyncio
import multiprocessing
import os
import threading

import pytest

from frontend_dsp import KwscopeError
from service.jobs import JobError, Jobs
from tests.rigs import job_work


@pytest.fixture
def jobs():
    jobs = Jobs()
    yield jobs
    jobs.close()
    assert multiprocessing.active_children() == []


def test_work_runs_in_another_process_and_reports_progress(jobs):
    seen = []
    job = jobs.start("count", job_work.count, 2, on_change=lambda job: seen.append((job.state, job.share)))
    assert asyncio.run(job.outcome()) != os.getpid()
    job.wait()
    assert seen == [("running", 0), ("running", 0.5), ("done", 1)]
    assert jobs.get(job.id) is jobs.latest("count") is job


@pytest.mark.slow
@pytest.mark.parametrize(
    ("work", "argument", "message"),
    [
        (job_work.fail, KwscopeError("mend this"), "^mend this$"),
        (job_work.fail, ValueError(), "internal error"),
        (job_work.die, 3, "stopped without a result"),
        (job_work.fail, threading.Lock(), "could not be run"),
    ],
)
def test_a_failure_becomes_a_message(jobs, work, argument, message):
    with pytest.raises(JobError, match=message):
        asyncio.run(jobs.start("work", work, argument).outcome())


def test_one_of_a_kind_runs_until_it_is_cancelled(jobs):
    started = threading.Event()
    job = jobs.start("wait", job_work.hang, on_change=lambda job: started.set())
    assert started.wait(120)
    with pytest.raises(JobError, match="running already"):
        jobs.start("wait", job_work.hang)
    job.cancel()
    assert job.wait(60)
    assert job.snapshot()["state"] == "cancelled"
