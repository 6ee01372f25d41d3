import random
from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from retrieval.work.activity import Activity, episodes_of
from retrieval.work.grouping import streams_of

START = datetime(2026, 3, 2, tzinfo=UTC)


def at(minutes, **details):
    time = START + timedelta(minutes=minutes)
    return Activity("commit", "/srv/shop", time, time, f"at {minutes}", **details)


def grouped(activities):
    streams = streams_of(episodes_of(activities, []), [])
    return {member.episode.start: stream.id for stream in streams for member in stream.members}


def test_episodes_end_at_gaps_of_over_thirty_minutes():
    assert [len(episode.activities) for episode in episodes_of(map(at, (0, 30, 60, 91)), [])] == [3, 1]


def test_nothing_joins_a_stream_that_has_been_idle_for_a_month():
    days = (0, 29, 60)
    first, second, third = grouped([at(day * 1440, branch="tax") for day in days]).values()
    assert first == second != third


names = st.frozensets(st.sampled_from("abcdefgh"), max_size=4)
histories = st.lists(
    st.builds(at, st.integers(0, 5000), changed=names, words=names, branch=st.sampled_from(["main", "x", "y"])),
    max_size=25,
    unique_by=lambda activity: activity.start,
)


@given(histories, st.integers(), histories)
def test_neither_the_order_of_arrival_nor_later_work_changes_a_grouping(activities, seed, more):
    expected = grouped(activities)
    later = [at(6000 + step, changed=activity.changed, branch=activity.branch) for step, activity in enumerate(more)]
    every = activities + later
    random.Random(seed).shuffle(every)
    assert grouped(every).items() >= expected.items()
