import pytest

from blockid.papers.content_style.experiments.numerical import EXPERIMENT

_BRIEF = {"fit_rows": 200, "test_rows": 500}


def test_paper_has_the_settings_of_the_appendix_and_takes_steps():
    config = EXPERIMENT.configure("paper")
    assert (config.steps, config.batch_size, config.learning_rate) == (300_000, 6_144, 1e-4)
    assert (config.hidden, config.temperature) == ((100, 500, 500, 500, 500, 100), 1)
    assert (config.whiten, config.schedule, config.negatives) == (False, "constant", "in-batch")
    assert (config.condition_draws, config.condition_rank) == (24_975, 1)
    assert (config.fit_rows, config.test_rows) == (4096 * 5, 4096 * 10)
    losses = EXPERIMENT.run(config.replace(steps=3, **_BRIEF)).curves["loss"]
    assert losses[-1] < losses[0]


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)], ids=["host", "card"]
)
@pytest.mark.parametrize("negatives", ["in-batch", "separate"])
def test_training_isolates_content_only_if_style_changes(negatives, device):
    small = {"content_size": 2, "style_size": 2, "steps": 500, "batch_size": 128} | _BRIEF
    config = EXPERIMENT.configure("smoke", negatives=negatives, learning_rate=1e-2, **small)
    scores = EXPERIMENT.run(config, device).scores
    assert scores["content"] > 0.9 > scores["untrained_content"]
    assert scores["code_from_content"] > 0.9 > scores["untrained_code_from_content"]
    assert scores["style"] < 0.1
    assert EXPERIMENT.run(config.replace(change_probability=0), device).scores["style"] > 0.2
