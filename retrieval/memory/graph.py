"""Lays out linked memories for an SVG, by springs along the links and repulsion between all. It is deterministic."""

from dataclasses import dataclass

import numpy as np

from conversations.models.memory import Memory, MemoryLink
from retrieval.memory import lookup

WIDTH = 1000
HEIGHT = 560
MARGIN_X = 120
MARGIN_Y = 45
MAX_NODES = 60
STEPS = 200
FIRST_STEP_LENGTH = 0.3
WEAK_SPRING = 0.02  # A little between all, so that separate groups stay in sight.


@dataclass(frozen=True)
class Node:
    memory: Memory
    state: str
    x: int
    y: int


@dataclass(frozen=True)
class Edge:
    relation: str
    start: Node
    end: Node

    @property
    def middle_x(self) -> int:
        return (self.start.x + self.end.x) // 2

    @property
    def middle_y(self) -> int:
        return (self.start.y + self.end.y) // 2


@dataclass(frozen=True)
class Drawing:
    nodes: list[Node]
    edges: list[Edge]


def draw(memories: list[Memory], links: list[MemoryLink]) -> Drawing:
    """Only the first memories that have a link are drawn."""
    linked = {end for link in links for end in (link.source_id, link.target_id)}
    chosen = [memory for memory in memories if memory.id in linked][:MAX_NODES]
    places = {memory.id: place for place, memory in enumerate(chosen)}
    links = [link for link in links if link.source_id in places and link.target_id in places]
    if not links:
        return Drawing([], [])
    pairs = [(places[link.source_id], places[link.target_id]) for link in links]
    points = _positions(len(chosen), pairs)
    nodes = [Node(memory, lookup.state_of(memory), x, y) for memory, (x, y) in zip(chosen, points, strict=True)]
    edges = [Edge(link.relation, nodes[start], nodes[end]) for link, (start, end) in zip(links, pairs, strict=True)]
    return Drawing(nodes, edges)


def _positions(count: int, pairs: list[tuple[int, int]]) -> list[list[int]]:
    springs = np.full((count, count), WEAK_SPRING)
    for first, second in pairs:
        springs[first, second] = springs[second, first] = 1
    points = np.random.default_rng(0).normal(size=(count, 2))
    for step in range(STEPS):
        apart = points[:, None] - points[None, :]
        distance = np.linalg.norm(apart, axis=2).clip(min=0.01)
        push = distance**-2 - springs * distance
        force = (apart * push[..., None]).sum(axis=1)
        direction = force / np.linalg.norm(force, axis=1, keepdims=True).clip(min=1)
        points += direction * FIRST_STEP_LENGTH * (1 - step / STEPS)
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    half = np.array([WIDTH / 2 - MARGIN_X, HEIGHT / 2 - MARGIN_Y])
    scaled = points / np.abs(points).max(axis=0).clip(min=1.5) * half + [WIDTH / 2, HEIGHT / 2]
    return scaled.round().astype(int).tolist()  # type: ignore[no-any-return]
