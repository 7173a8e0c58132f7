"""The import path of the original `simulated_annealing` module."""
