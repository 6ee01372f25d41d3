"""The API, with an OpenAPI description that keeps the names which were released."""

from typing import Any

from ninja import NinjaAPI
from ninja.openapi.schema import OpenAPISchema

# A schema is named after its answer's class. A program may look one up by the name that it was released under.
RELEASED_SCHEMA_NAMES = {
    "AttachmentOut": "AttachmentFacts",
    "EventOut": "EventFacts",
    "EvidenceOut": "CitedThread",
    "FileOut": "FileFacts",
    "HandoffOut": "Handoff",
    "HitOut": "HitFacts",
    "LinkIn": "ArchiveLinkRequest",
    "LinkOut": "ViewerLink",
    "MemoryOut": "MemoryDetails",
    "NoteOut": "NoteFacts",
    "NotesOut": "NotesAnswer",
    "ReadOut": "ReadAnswer",
    "RecallOut": "RecallResults",
    "RecalledOut": "RecalledMemory",
    "ResultOut": "FoundThread",
    "SearchOut": "SearchAnswer",
    "StatsOut": "StatsAnswer",
    "StatsRowOut": "StatsRow",
    "TallyOut": "TokenFigures",
    "ThreadOut": "ThreadFacts",
}


class ArchiveApi(NinjaAPI):
    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        description = super().get_openapi_schema(**options)
        schemas = description["components"]["schemas"]
        for released, current in RELEASED_SCHEMA_NAMES.items():
            schemas[released] = schemas[current]
        return description
