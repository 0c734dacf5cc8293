import pytest

from textkin.cli.main import run
from textkin.recipes.listing import all_recipes


def test_the_list_gives_each_recipe_a_line_with_its_command(capsys):
    assert run(["recipes"]) == 0
    lines = {line.split()[0]: line for line in capsys.readouterr().out.splitlines() if line.strip()}
    assert all_recipes().keys() <= lines.keys()
    assert "train match" in lines["siamese"]


@pytest.mark.parametrize("name", all_recipes())
def test_a_recipe_shows_each_of_its_settings(name, capsys):
    assert run(["recipes", name]) == 0
    starts = {line.split()[0] for line in capsys.readouterr().out.splitlines() if line.strip()}
    assert all_recipes()[name].settings.keys() <= starts


def test_an_unknown_recipe_is_answered_with_the_known_ones(capsys):
    assert run(["recipes", "siamse"]) == 1
    assert "The recipes are siamese" in capsys.readouterr().err
