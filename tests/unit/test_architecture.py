"""What an architecture and a container's resources may hold."""

import pytest
from pydantic import ValidationError

from crewdock_contracts.architecture import Architecture, Resources, Route
from tests.support.crew import module


@pytest.mark.parametrize("image", ["python", "python:latest", "registry.test:5000/python"])
def test_an_image_without_a_fixed_tag_is_refused(image):
    with pytest.raises(ValidationError, match="needs a tag other than latest"):
        Route(module="app", image=image)


@pytest.mark.parametrize("image", ["registry.test:5000/python:3.12", f"python@sha256:{'0' * 64}"])
def test_a_tag_or_a_digest_is_enough(image):
    assert Route(module="app", image=image).image == image


@pytest.mark.parametrize(
    ("names", "cause"), [(["app", "app"], "repeated: app"), (["lead"], "is the Dev Lead")]
)
def test_a_module_needs_a_name_of_its_own(names, cause):
    with pytest.raises(ValidationError, match=cause):
        Architecture(modules=[module(name) for name in names])


@pytest.mark.parametrize(
    ("name", "most"), [("cpus", 8), ("memory_mib", 16384), ("processes", 4096)]
)
def test_resources_above_the_limit_are_refused_and_never_lowered(name, most):
    assert getattr(Resources(**{name: most}), name) == most
    with pytest.raises(ValidationError, match=f"less than or equal to {most}"):
        Resources(**{name: most + 1})
