"""Every way of computing an operator. A module under this package registers its kernels when it is imported."""

import importlib
import pkgutil

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)
