"""ryaml's compiled loader, without the rest of its package.

Importing the package imports all of PyYAML, which would be a seventh of a small command's time.
pyproject.toml pins ryaml to the releases that are laid out this way.
"""

import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

_NAME = "ryaml._ryaml"


def _extension() -> Any:
    if _NAME not in sys.modules:
        package = find_spec("ryaml")
        spec = package and PathFinder.find_spec(_NAME, package.submodule_search_locations)
        if spec is None or spec.loader is None:
            raise ModuleNotFoundError(f"No module named '{_NAME}'")
        sys.modules[_NAME] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[_NAME])
    return sys.modules[_NAME]


loads: Callable[[str], Any] = _extension().loads
