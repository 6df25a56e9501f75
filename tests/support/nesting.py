"""Folders that no path can reach, as the tests of real projects leave them behind."""

import os

NESTS = {"long": ("d" * 200, 25), "deep": ("d", 1500)}


def nest(under, name, depth):
    under.mkdir(parents=True, exist_ok=True)
    folder = os.open(under, os.O_RDONLY)
    for _ in range(depth):
        os.mkdir(name, dir_fd=folder)
        above, folder = folder, os.open(name, os.O_RDONLY, dir_fd=folder)
        os.close(above)
    os.close(os.open("end", os.O_CREAT, dir_fd=folder))
    os.close(folder)
