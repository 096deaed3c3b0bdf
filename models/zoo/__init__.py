"""Recipes for the models of `build_zoo.py`."""
