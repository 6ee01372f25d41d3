"""Offers the symbols that `memory symbols` extracted as entities, to be recalled, shown and cited."""

import re
from dataclasses import dataclass

from conversations import projects
from conversations.lib.errors import NotFoundError
from conversations.masking import masked, masked_line
from conversations.models.memory import ACTIVE
from conversations.projects import catalog
from retrieval.memory.answers import MemoryBrief, MemoryDetails, RecalledMemory, SymbolDetails, SymbolReport
from retrieval.memory.request import RecallRequest, SymbolsRequest
from retrieval.symbols import catalogue, names
from retrieval.symbols.catalogue import Catalogue, Entity
from retrieval.symbols.checkout import Checkout

KIND = "entity"
AUTHOR = "memory symbols"
ID = re.compile(r"s[0-9a-f]{12}")
IDENTIFIER = re.compile(r"[\w$]+(?:\.[\w$]+)*")
CODE_SHAPED = re.compile(r"[_.]|[a-z][A-Z]")
MAX_UNASKED = 3  # symbols in a recall that did not ask for entities


@dataclass(frozen=True)
class Extracted:
    catalogue: Catalogue
    entity: Entity

    @property
    def full_name(self) -> str:
        return f"{self.entity.path}:{self.entity.name}"


def extract(request: SymbolsRequest) -> SymbolReport:
    done = catalogue.refresh(Checkout.at(request.repo))
    before = {entity.id: entity.sha256 for entity in done.before.entities()}
    after = {entity.id: entity.sha256 for entity in done.after.entities()}
    wanted = names.dotted(request.name).lower()
    fitting = [entity for entity in done.after.entities() if wanted in f"{entity.path}:{entity.name}".lower()]
    fitting.sort(key=lambda entity: wanted not in entity.name.lower())
    return SymbolReport(
        project=masked(done.after.project),
        total=len(after),
        files=len(done.after.files),
        parsed=done.parsed,
        added=len(after.keys() - before.keys()),
        changed=sum(before[key] != after[key] for key in before.keys() & after.keys()),
        removed=len(before.keys() - after.keys()),
        passed_over=dict(done.passed_over),
        matching=len(fitting),
        symbols=[
            SymbolDetails(entity.id, masked(entity.name), entity.kind, masked(entity.path), entity.line)
            for entity in fitting[: request.limit]
        ],
    )


def is_id(name: str) -> bool:
    return bool(ID.fullmatch(name))


def by_id(entity_id: str) -> Extracted:
    for found in catalogue.visible():
        for entity in found.entities():
            if entity.id == entity_id:
                return Extracted(found, entity)
    raise NotFoundError(f"No symbol has the id {masked_line(entity_id, 40)!r}. `threadark memory symbols` lists them.")


def recalled(request: RecallRequest) -> list[RecalledMemory]:
    """Finds the symbols that a query names. Thousands would drown what people wrote, so nothing less brings one up."""
    if request.kind and KIND not in request.kind:
        return []
    words = IDENTIFIER.findall(names.dotted(request.query))
    if len(words) > 1:
        words = [word for word in words if CODE_SHAPED.search(word)]
    if not words:
        return []
    wanted = [names.Name.parse(word) for word in words]
    joined = catalog.current().directories_concerning(request.project) if request.project else set()
    fitting = [
        Extracted(found, entity)
        for found in catalogue.visible()
        if not request.project or found.project in joined or projects.concerns(found.project, request.project)
        for entity in found.entities()
        if any(name.fits(entity.path, entity.name) for name in wanted)
    ]
    most = request.limit if request.kind else MAX_UNASKED
    return [RecalledMemory(**vars(_brief(symbol)), score=0.0, why=["symbol"]) for symbol in fitting[:most]]


def details(entity_id: str) -> MemoryDetails:
    return MemoryDetails(**vars(_brief(by_id(entity_id))), links=[], history=[], conflicts=[])


def _brief(symbol: Extracted) -> MemoryBrief:
    entity = symbol.entity
    return MemoryBrief(
        id=entity.id,
        version=1,
        kind=KIND,
        title=masked(entity.name),
        body=masked(f"The {entity.kind} at line {entity.line} of {entity.path}."),
        project=masked(symbol.catalogue.project),
        branch=None,
        state=ACTIVE,
        created_at=symbol.catalogue.updated_at,
        updated_at=symbol.catalogue.updated_at,
        by=AUTHOR,
        evidence=None,
        files=[],
        stale=False,
        changed_files=[],
        symbols=[masked(symbol.full_name)],
        changed_symbols=[],
    )
