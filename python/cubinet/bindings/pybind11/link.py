"""Gives the module its variant's name, and pybind11 state of its own."""

from cubinet.bindings.link import Link
from cubinet.core.errors import CubinetError


def bind(link: Link) -> None:
    if len(link.exports) != 1:
        raise CubinetError(
            f'{link.subject}: `binding = "pybind11"` needs one PYBIND11_MODULE in the sources'
        )
    if link.import_name:
        return
    link.add_glue("pybind11")
    link.options.append("--wrap=PyInterpreterState_GetDict")
    link.options.append(f"--defsym=PyInit_{link.name}={link.exports[0]}")
    link.imports += ["PyDict_GetItemString", "PyDict_SetItemString", "PyDict_New", "Py_DecRef"]
    link.exports = [f"PyInit_{link.name}"]
