from triage.containers.targets import processor_of


def test_the_processor_is_the_target_without_its_features():
    targets = ["gfx90a:sramecc+:xnack-", "gfx90a", "sm_90a", "sm_100f", None]
    assert list(map(processor_of, targets)) == ["gfx90a", "gfx90a", "sm_90", "sm_100", ""]
