"""Everything that a whole log gives: its revisions folded together, and the salvaged events that it lacks."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping

from conversations import provider as api
from conversations.truth.layout import LOST, Layout
from conversations.truth.reader import LogReader
from conversations.truth.salvage import SalvagedEvent
from conversations.truth.store import source_of
from ingest.projection import salvaged
from ingest.projection.history import History, worth_parsing
from ingest.projection.parsing import NumberedEvent, Parsed, ParserState, RevisionParser


class WholeLog:
    """Parses a log from its start."""

    def __init__(self, providers: Mapping[str, api.Provider], log: LogReader, layout: Layout) -> None:
        self.provider = providers[source_of(log.name)]
        self.importers = importers_for(source_of(log.name), providers)
        self.log = log
        self.layout = layout
        self.state = ParserState()
        self.history: History | None = None  # if it has several revisions; known once `outputs` has been called

    def outputs(self, rescued: Iterable[SalvagedEvent] = ()) -> Iterable[Parsed]:
        saved = [*self._unplaced_events(), *rescued]
        return _with_salvaged(list(self._parsed()), saved) if saved else self._parsed()

    def lacking(self, rescued: Iterable[SalvagedEvent]) -> list[SalvagedEvent]:
        """The rescued events that the log does not give."""
        return salvaged.lacking(rescued, _events(self.outputs()))

    def unsaid(self, rescued: list[SalvagedEvent]) -> list[SalvagedEvent]:
        """The events whose text the log does not give, whether under their own numbers or under any other."""
        if not rescued:
            return []
        texts = {number: event.text for number, event in _events(self.outputs())}
        said = set(texts.values())
        changed = [saved for saved in rescued if not texts.get(saved.number, "").startswith(saved.text)]
        return [saved for saved in changed if saved.text not in said]

    def _unplaced_events(self) -> Iterator[SalvagedEvent]:
        for place in self.layout.unplaced:
            if content := self.log.content(place):
                events = salvaged.saved_in(content)
                yield from salvaged.renumbered(events, place.line) if content.key == salvaged.MERGED else events

    def _parsed(self) -> Iterable[Parsed]:
        log = self.log
        layout = self.layout
        revisions = layout.revisions()
        native = [[part for part in parts if not is_imported(part.name, self.importers)] for parts in revisions]
        *earlier, current = worth_parsing([parts for parts in native if parts]) or [[]]
        outputs: Iterable[Parsed] = RevisionParser(self.provider, log, layout, current, self.state).everything()
        past: list[Iterable[Parsed]] = [
            RevisionParser(self.provider, log, layout, parts, ParserState()).everything() for parts in earlier
        ]
        # Another tool's rendering of the thread stands in for the original, or adds the prose that the original lacks.
        renderings = worth_parsing([[part] for parts in revisions for part in parts if part.name in self.importers])
        for parts in reversed(renderings):
            stands_in = not current and parts is renderings[-1]
            state = self.state if stands_in else ParserState()
            rendering = RevisionParser(self.importers[parts[0].name], log, layout, parts, state).everything()
            if stands_in:
                outputs = rendering
            else:
                past.insert(0, filter(_is_prose, rendering) if current else rendering)
        if not past:
            return outputs
        self.history = History()
        return self.history.fold([*past, outputs])


def importers_for(source: str, providers: Mapping[str, api.Provider]) -> dict[str, api.Provider]:
    return {name: provider for name, provider in providers.items() if provider.imports and name != source}


def is_imported(part_name: str, importers: Mapping[str, api.Provider]) -> bool:
    """An importer names its rendering after itself, and the rendering's attachments `<importer>/<name>`."""
    return part_name.partition("/")[0] in importers


def _events(outputs: Iterable[Parsed]) -> Iterator[tuple[int, api.Event]]:
    return ((output.number, output.event) for output in outputs if isinstance(output, NumberedEvent))


def _with_salvaged(outputs: list[Parsed], saved: list[SalvagedEvent]) -> Iterator[Parsed]:
    """Each event that the log lacks goes before the first of a later line."""
    lacking = {event.number: event for event in salvaged.lacking(saved, _events(outputs))}
    waiting = deque(sorted(lacking, key=salvaged.line_of))
    for output in outputs:
        if isinstance(output, NumberedEvent):
            while waiting and salvaged.line_of(waiting[0]) < salvaged.line_of(output.number):
                if event := lacking.pop(waiting.popleft(), None):
                    yield _numbered(event)
            if completed := lacking.pop(output.number, None):
                output.event.text = completed.text
        yield output
    yield from (_numbered(lacking[number]) for number in waiting if number in lacking)


def _numbered(saved: SalvagedEvent) -> NumberedEvent:
    return NumberedEvent(salvaged.event_of(saved), saved.number, LOST)


def _is_prose(output: Parsed) -> bool:
    return isinstance(output, NumberedEvent) and output.event.kind in ("user", "assistant")
