import subprocess

import pytest
from support.commands import start
from support.marks import uses_something_slow

# What they use is only named, never run.
pytestmark = pytest.mark.quick


@pytest.fixture
def by_way_of_a_helper():
    return lambda: start("list")


def test_a_test_that_names_a_program_is_slow(request):
    assert subprocess and uses_something_slow(request.node)


def test_so_is_one_whose_fixture_leads_to_one(request, by_way_of_a_helper):
    assert uses_something_slow(request.node)


def test_any_other_is_not(request, tmp_path, faces):
    assert not uses_something_slow(request.node)
