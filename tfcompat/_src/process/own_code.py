"""Tells the user's own files from those of Python, of installed libraries and of tfcompat."""

import os
import sysconfig


def is_the_programs_own(filename: str) -> bool:
    package = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    libraries = (package + os.sep, sysconfig.get_path("stdlib") + os.sep)
    return not filename.startswith(libraries) and not {"site-packages", "dist-packages"} & set(filename.split(os.sep))
