from types import SimpleNamespace

from service.learn.teaching.lesson import MOST_OTHERS
from service.live.teaching.material import FALSE_ALARM, Material
from service.models.labels import UNKNOWN
from service.samples.store import SampleStore
from tests.rigs.sample_audio import new


def test_a_false_alarm_is_taught_against_however_many_unknown_samples_follow_it(tmp_path):
    store = SampleStore(tmp_path)
    [alarm] = store.add([new(UNKNOWN, FALSE_ALARM)])
    later = store.add([new(UNKNOWN, seed=seed + 1) for seed in range(MOST_OTHERS + 5)])
    material = Material(None, SimpleNamespace(store=store))
    taken = material.lesson("kiosk", []).others[-MOST_OTHERS:]
    assert {material.path(alarm), material.path(later[-1])} <= set(taken)
