from textkin.recipes.recipe import Recipe

RECIPES: list[Recipe] = []
