"""Entering modules of each binding."""

import pytest

from cubinet import Library, NoArtifactError
from loader.wheels import Wheels, write


@pytest.mark.parametrize("binding", ["c", "pybind11", "tvm_ffi"])
def test_variants_and_libraries_keep_their_own_code(isolated, binding):
    loaded = []
    for base in (10, 20):
        wheels = Wheels(isolated)
        wheels.kernel(binding=binding, n=[1, 2])
        for n in (1, 2):
            wheels.build(base + n, params={"n": n})
        loaded += [Library(wheels.package).load("k", n=n).value for n in (1, 2)]
    assert [value if binding == "pybind11" else value() for value in loaded] == [11, 12, 21, 22]


def test_torch_operators_load_once_and_compile(wheels, python):
    wheels.kernel(binding="torch", dtype=["f32", "bf16"], n=[2, 3, 4])
    for n in (2, 3, 4):
        wheels.build(n, params={"dtype": "f32", "n": n}, requires={"torch": "2.10"})
    wheels.build(9, "sm_86", params={"dtype": "f32", "n": 2}, wheel="jit_cache_sm86")
    wheels.kernel("plain")
    wheels.build(7, name="plain")
    output = python(
        """
        from concurrent.futures import ThreadPoolExecutor
        def load(_=None):
            return cubinet.Library(library.package).load("k", dtype="f32", n=2)
        print(len(set(map(id, ThreadPoolExecutor(8).map(load, range(8))))))
        os.environ["CUBINET_DEVICE_ARCH"] = "8.6"
        import numpy, torch
        print(load().filled(torch.zeros(1)).item())
        print(library.load("k", dtype=numpy.dtype("float32"), n=numpy.int64(2)) is load())

        @torch.compile(fullgraph=True, backend="aot_eager")
        def both(x):
            by_shape = library.load("k", dtype=x.dtype, n=x.shape[0]).filled(x)
            return 10 * by_shape + library.load("k", dtype="f32", n=2).filled(x)
        print([both(torch.zeros(n))[0].item() for n in (2, 3, 4, 3)])

        broken = torch.compile(lambda x: x + library.load("plain").value(), backend="eager")
        print(broken(torch.zeros(1)).item())
        """
    )
    assert output.splitlines() == ["1", "2.0", "True", "[22.0, 32.0, 42.0, 32.0]", "7.0"]


def test_the_first_load_may_be_traced_and_later_imports_recompile_nothing(wheels, python):
    wheels.kernel(binding="torch")
    wheels.build(5, requires={"torch": "2.10"})
    code = """
        import torch, types
        step = torch.compile(lambda x: library.load("k").filled(x), fullgraph=True, backend="eager")
        print(step(torch.zeros(1)).item())
        sys.modules["later"] = types.ModuleType("later")
        with torch.compiler.set_stance("fail_on_recompile"):
            print(step(torch.zeros(1)).item())
    """
    assert python(code).split() == ["5.0", "5.0"]


def test_a_second_file_of_a_resident_variant_is_refused(wheels, monkeypatch):
    wheels.kernel(binding="pybind11")
    wheels.build(1, "sm_80")
    wheels.build(2, "sm_90", wheel="jit_cache_sm90")
    assert Library(wheels.package).load("k").value == 1
    monkeypatch.setenv("CUBINET_DEVICE_ARCH", "9.0")
    with pytest.raises(NoArtifactError, match="already has its file"):
        Library(wheels.package).load("k")


def test_a_file_that_fails_to_load_gives_way_to_the_next(wheels):
    wheels.kernel()
    wheels.build(1, "compute_80")
    fields = {"key": wheels.providers["jit_cache"][0].key, "binding": "c", "gencodes": ["sm_80"]}
    write(wheels.provider("other") / "k.so", b"not a shared object")
    wheels.record("other", "k.so", **fields)
    assert Library(wheels.package).load("k").value() == 1


def test_an_upgrade_under_a_running_process_never_gives_the_old_code(wheels):
    wheels.kernel()
    # Values of their own, since equal files are one module.
    path = wheels.build(4001)
    assert Library(wheels.package).load("k").value() == 4001
    wheels.kernel()
    wheels.build(4002).replace(path)
    upgraded = wheels.providers["jit_cache"][1]._replace(path=f"k/{path.name}")
    wheels.providers["jit_cache"] = [upgraded]
    wheels.write_manifest("jit_cache")
    with pytest.raises(NoArtifactError, match="replaced after this process loaded it"):
        Library(wheels.package).load("k")
