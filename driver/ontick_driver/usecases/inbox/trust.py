"""Looking at a remote workflow, trusting one commit of it, and taking that back."""

import re
from collections.abc import Callable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from ontick_driver.model.inbox import Cause
from ontick_driver.model.records import Approval
from ontick_driver.remote import upstream
from ontick_driver.remote.diff import diff_of
from ontick_driver.remote.export import keep_approved_copy
from ontick_driver.remote.repository import Repository
from ontick_driver.remote.review import Commit, Contents, contents_of, log_of
from ontick_driver.remote.workflows_in import require_one_workflow
from ontick_driver.system.spawn import is_inside_a_run
from ontick_driver.transitions import inbox
from ontick_driver.transitions.consent import upstream_error
from ontick_driver.transitions.slots import record_declaration
from ontick_driver.usecases.admin.secrets import review_secrets, secret_notes
from ontick_driver.usecases.views import Instant
from ontick_driver.usecases.workspace import Workspace
from ontick_registry import values
from ontick_registry.errors import Invalid, NotFound, OntickError, quoted
from ontick_registry.gitref import GitRef, is_remote, parse_commit, parse_ref, short
from ontick_registry.schedules.model import Schedule

FULL_RIGHTS = "An approved workflow runs with your full rights: it can read, change and send anything that you can."


class Offer(Struct, frozen=True):
    """The commit that a git ref means at this moment, for a person to judge."""

    source: str
    commit: Commit
    contents: Contents
    trusted: bool
    warning: str | None = None
    diff: str = ""  # Of every file. This and the notes are only for a commit that is not trusted yet.
    notes: list[str] = []


class ApprovalView(Struct, frozen=True):
    repository: str
    subfolder: str
    sha: str
    approved_at: Instant
    used_by: list[str]


def offer_for(space: Workspace, source: str, *, commit: str | None = None) -> Offer:
    """This goes to the network. If that fails, the commit last seen is offered, provided that it is trusted."""
    try:
        ref = parse_ref(values.text(source))
    except Invalid as error:
        raise error.at(field="source") from None
    ledger = space.ledger
    repository = Repository(space.home, ref)
    error_text = None
    commit = commit or ref.commit
    if not (commit and repository.has(commit)):
        upstream.look(ledger, space.home, [(ref, commit)], space.clock())
        error_text = upstream_error(ledger, ref)
        tip = ledger.ref_tips.get(ref)
        commit = commit or (tip.sha if tip else None)
    trusted = ledger.trust.covers(ref, commit)
    if not commit or not repository.has(commit) or (error_text and not trusted):
        raise OntickError(error_text or f"{ref.url} has no commit {short(commit)}.")
    require_one_workflow(repository.store, source.strip(), commit)
    contents = contents_of(space.home, ref, commit)
    if contents.problem:
        raise OntickError(contents.problem)
    warning = error_text and f"{error_text} Using the approved commit {short(commit)}."
    newest = log_of(repository.store, None, commit)[0]
    offer = Offer(source=source.strip(), commit=newest, contents=contents, trusted=trusted, warning=warning)
    if trusted:
        return offer
    diff = diff_of(repository.store, ref, None, commit)
    return replace(offer, diff=diff.text, notes=diff.notes + secret_notes(space, contents.capabilities["secrets"]))


def offer_for_fields(space: Workspace, fields: Mapping[str, object], *, approved: str | None) -> Offer | None:
    """None unless their source is a git ref. `approved` is the commit that a person named beforehand, if any."""
    source = str(fields.get("source") or "").strip()
    if not is_remote(source):
        return None
    if approved:
        require_a_person()
    pin = fields.get("resolved_sha")
    return offer_for(space, source, commit=parse_commit(pin) if pin else None)


def commit_to_pin(
    space: Workspace,
    offer: Offer,
    *,
    approved: str | None,
    required: bool,
    show: Callable[[Offer], None],
    ask: Callable[[], bool] | None,
) -> str | None:
    """The offered commit, if it is trusted, or becomes so through `approved` or a person's answer.

    A commit that needs an answer is shown first. With no one to `ask` there is no pin, which is an error if `required`.
    """
    if approved:
        accept(space, offer, approved)
    elif not offer.trusted:
        show(offer)
        if ask is None:
            if required:
                raise OntickError(f"This commit has not been approved. To approve it, add --trust {offer.commit.sha}")
            return None
        require_a_person()
        if not ask():
            raise OntickError("It was not trusted, so nothing was done.")
        accept(space, offer, offer.commit.sha)
    return offer.commit.sha


def require_a_person() -> None:
    if is_inside_a_run():
        raise OntickError("A run cannot approve code. Do it yourself, from a terminal or the app.")


def names_commit(space: Workspace, ref: GitRef, digits: str, commit: str) -> bool:
    """A short id counts only if no other fetched commit starts the same way, as one made to match it would."""
    digits = digits.strip().lower()
    return bool(re.fullmatch("[0-9a-f]{7,64}", digits)) and Repository(space.home, ref).expand(digits) == commit


def accept(space: Workspace, offer: Offer, digits: str) -> None:
    """Trust the offered commit, if it is the one that the person named."""
    require_a_person()
    ref = parse_ref(offer.source)
    if not names_commit(space, ref, digits, offer.commit.sha):
        raise OntickError(f"{offer.source} is at {offer.commit.sha}, not {quoted(digits)}. Nothing was trusted.")
    keep_approved_copy(space.home, ref, offer.commit.sha)
    with space.ledger.transaction():
        record_approval(space, ref, offer.commit.sha)
    if _schedules_pinned_to(space, ref.repository, ref.subfolder, offer.commit.sha):
        review_secrets(space)


def record_approval(space: Workspace, ref: GitRef, commit: str) -> None:
    space.ledger.trust.save(Approval(space.identity, ref.repository, ref.subfolder, commit, space.clock()))
    _update_pinned_schedules(space, ref.repository, ref.subfolder, commit)


def list_trust(space: Workspace) -> list[ApprovalView]:
    space.catalog.load()
    return [_view(space, approval) for approval in space.ledger.trust.all()]


def revoke(space: Workspace, wanted: str, *, sha: str | None = None) -> list[ApprovalView]:
    """`wanted` is a source, for all of its commits unless `sha` picks one, or the start of a commit's id."""
    ref = parse_ref(wanted) if is_remote(wanted) else None
    named = ref.ref if ref else wanted
    digits = (sha or named).lower()
    if ref and ref.ref and not sha and not re.fullmatch("[0-9a-f]{7,64}", digits):
        digits = ""  # A tag or branch has meant several commits, and none of them is to stay trusted.
    with space.ledger.transaction():
        revoked = [approval for approval in space.ledger.trust.all() if _matches(approval, ref, digits)]
        if not revoked:
            raise NotFound(f"Nothing trusted matches {quoted(wanted)}. See `ontick trust list`.")
        for approval in revoked:
            space.ledger.trust.delete(approval)
            _update_pinned_schedules(space, approval.repository, approval.subfolder, approval.sha)
    return [_view(space, approval) for approval in revoked]


def _matches(approval: Approval, ref: GitRef | None, digits: str) -> bool:
    if not approval.sha.startswith(digits):
        return False
    if ref is None:
        return len(digits) >= 4
    return approval.repository == ref.repository and ref.subfolder in ("", approval.subfolder)


def _update_pinned_schedules(space: Workspace, repository: str, subfolder: str, commit: str) -> None:
    space.catalog.load()
    for schedule in _schedules_pinned_to(space, repository, subfolder, commit):
        inbox.forget_answers(space.ledger, schedule.id, (Cause.CONSENT,))
        record_declaration(space.ledger, schedule, space.moment())


def _schedules_pinned_to(space: Workspace, repository: str, subfolder: str, commit: str) -> list[Schedule]:
    pinned = (it for it in space.own_schedules() if it.job.commit == commit)
    return [
        it for it in pinned if (ref := it.job.remote) and (ref.repository, ref.subfolder) == (repository, subfolder)
    ]


def _view(space: Workspace, approval: Approval) -> ApprovalView:
    pinned = _schedules_pinned_to(space, approval.repository, approval.subfolder, approval.sha)
    return ApprovalView(
        repository=approval.repository,
        subfolder=approval.subfolder,
        sha=approval.sha,
        approved_at=Instant(approval.approved_at),
        used_by=[schedule.id for schedule in pinned],
    )
