"""Cleans up after processes that were killed."""

from stepstack.app.services import ProjectServices
from stepstack.engine.delivery import confirm_delivery
from stepstack.journal.records import RunRecord
from stepstack.journal.reports import report_of
from stepstack.workspace.delivery import recover


def recover_project(services: ProjectServices) -> str | None:
    """Take back a half-done delivery, and end the runs that no process holds any more.

    Return what that did to the files, if anything.
    """
    recovered = recover(services.workspace.root, services.state_folder)
    journal = services.journal
    for run in journal.running():
        if claim := journal.claim(run):
            try:
                if (record := journal.run(run)) and record.status == "running":
                    _mark_interrupted(services, record)
            finally:
                claim.release()
    return recovered


def _mark_interrupted(services: ProjectServices, record: RunRecord) -> None:
    journal = services.journal
    log = journal.changes(record.id)
    in_flight = log.net("delivering")
    tree = services.workspace.snapshot() if in_flight else None
    arrived = tree is not None and all(tree.read(c.path) == c.after for c in in_flight)
    with journal.transaction():
        if arrived:
            confirm_delivery(record, log)
        log.abandon_delivery()
        record.status, record.resumable = "cancelled", record.kind == "run"
        record.reason = "Interrupted." + " The work so far is kept." * record.resumable
        journal.save_run(record)
    services.transcript_of(record).add_outcome(report_of(journal, record))
