"""Lays out linked records for an SVG, by springs along the links and repulsion between all. It is deterministic."""

from dataclasses import dataclass

import numpy as np

from retrieval.memory.records import Link, Record

WIDTH, HEIGHT, MARGIN_X, MARGIN_Y = 1000, 560, 120, 45
MAX_NODES = 60
STEPS = 200


@dataclass(frozen=True)
class Node:
    record: Record
    x: int
    y: int


@dataclass(frozen=True)
class Edge:
    relation: str
    start: Node
    end: Node

    @property
    def middle(self) -> tuple[int, int]:
        return (self.start.x + self.end.x) // 2, (self.start.y + self.end.y) // 2


def drawn(records: list[Record], links: list[Link]) -> tuple[list[Node], list[Edge]]:
    """Of the first records that have a link."""
    linked = {end for link in links for end in (link.source, link.target)}
    chosen = [record for record in records if record.id in linked][:MAX_NODES]
    places = {record.id: place for place, record in enumerate(chosen)}
    links = [link for link in links if link.source in places and link.target in places]
    if not links:
        return [], []
    points = _settled(len(chosen), [(places[link.source], places[link.target]) for link in links])
    nodes = [Node(record, x, y) for record, (x, y) in zip(chosen, points, strict=True)]
    return nodes, [Edge(link.relation, nodes[places[link.source]], nodes[places[link.target]]) for link in links]


def _settled(count: int, pairs: list[tuple[int, int]]) -> list[list[int]]:
    springs = np.full((count, count), 0.02)  # A little between all, so that separate groups stay in sight.
    for first, second in pairs:
        springs[first, second] = springs[second, first] = 1
    points = np.random.default_rng(0).normal(size=(count, 2))
    for step in range(STEPS):
        apart = points[:, None] - points[None, :]
        distance = np.linalg.norm(apart, axis=2).clip(min=0.01)
        force = (apart * (distance**-2 - springs * distance)[..., None]).sum(axis=1)
        points += force / np.linalg.norm(force, axis=1, keepdims=True).clip(min=1) * 0.3 * (1 - step / STEPS)
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    half = np.array([WIDTH / 2 - MARGIN_X, HEIGHT / 2 - MARGIN_Y])
    scaled = points / np.abs(points).max(axis=0).clip(min=1.5) * half + [WIDTH / 2, HEIGHT / 2]
    return scaled.round().astype(int).tolist()  # type: ignore[no-any-return]
