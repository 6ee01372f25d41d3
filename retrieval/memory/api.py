from typing import Any

from django.http import HttpRequest
from ninja import Field, Router, Schema

from conversations import access
from conversations.lib import options
from retrieval.api import body, parameters, posted
from retrieval.memory import documents, writing
from retrieval.memory.request import CoreRequest, CurateRequest, RecallRequest, WriteRequest

router = Router()


class EvidenceOut(Schema):
    thread_id: str
    title: str
    event: int | None
    quote: str | None
    url: str


class BriefOut(Schema):
    id: str
    version: int
    kind: str
    title: str
    body: str
    project: str
    branch: str | None
    state: str
    created_at: str
    updated_at: str
    by: str
    evidence: EvidenceOut | None
    files: list[str]
    stale: bool = Field(description="Whether a file that it cites has changed since")
    changed_files: list[str]


class RecalledOut(BriefOut):
    score: float
    why: list[str]


class RecallOut(Schema):
    results: list[RecalledOut]
    total: int
    notices: list[str]


class MemoryOut(BriefOut):
    links: list[dict[str, str]]
    history: list[dict[str, Any]]
    conflicts: list[dict[str, Any]]


@router.get("/memory", response=RecallOut, openapi_extra=parameters(RecallRequest, "output", "max_chars"))
def recall(request: HttpRequest) -> dict[str, Any]:
    """Search project memory."""
    return documents.search(options.parse(RecallRequest, request.GET.dict()))


@router.post("/memory", response=MemoryOut, openapi_extra=body(WriteRequest))
def write(request: HttpRequest) -> dict[str, Any]:
    """Add, edit or link a memory. An edit from an old version is a 409, and is kept as a conflict."""
    access.require(access.WRITER)
    return documents.record(writing.write(posted(request, WriteRequest)).id)


@router.post("/memory/curate", response=MemoryOut, openapi_extra=body(CurateRequest))
def curate(request: HttpRequest) -> dict[str, Any]:
    """Retire, promote or confirm a memory, or settle a conflict."""
    access.require(access.MAINTAINER)
    return documents.record(writing.curate(posted(request, CurateRequest)).id)


@router.get("/memory/core", openapi_extra=parameters(CoreRequest))
def core(request: HttpRequest) -> dict[str, Any]:
    """A project's summary, within a budget."""
    return documents.core(options.parse(CoreRequest, request.GET.dict()))


@router.get("/memory/conflicts")
def conflicts(request: HttpRequest) -> dict[str, Any]:
    """The conflict inbox."""
    return documents.conflicts()


@router.get("/memory/{name}", response=MemoryOut)
def read(request: HttpRequest, name: str) -> dict[str, Any]:
    """One memory, with its evidence, links and history."""
    return documents.record(name)
