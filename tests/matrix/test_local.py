"""`--cuda_version=local`, with a locked toolkit that poses as an installed one."""

import os
import shutil

from cubinet.provision import parts

LOCAL = "--cuda_version=local"


def installed(folder):
    return shutil.copytree(parts.builtin("cuda-12.8")[0], folder, copy_function=os.symlink)


def test_content_is_the_key(workspace, package, tmp_path, monkeypatch):
    source = """
        #include <extra.h>
        __global__ void k(int* p) { *p = EXTRA + __CUDACC_VER_MINOR__; }
    """
    workspace.write({"BUILD.bazel": "cuda_cubins(name='k', src='k.cu')", "k.cu": source}, package)
    headers = {}
    for name in ("here", "else where"):
        headers[name] = installed(tmp_path / name) / "targets/x86_64-linux/include/extra.h"
        headers[name].write_text("#define EXTRA 12340")

    def build(home, *flags, **options):
        monkeypatch.setitem(workspace.env, "CUDA_HOME", str(tmp_path / home))
        return workspace.build(f"//{package}:k", *flags, **{"archs": "compute_70", **options})

    def ptx():
        return next((workspace.bin / package).rglob("compute_70.ptx")).read_text()

    assert build("here", LOCAL).compiles
    assert "12348" in ptx()
    assert not build("else where", LOCAL).executed
    headers["else where"].write_text("#define EXTRA 56780")
    assert build("else where", LOCAL).compiles
    assert "56788" in ptx()
    refusal = build("else where", LOCAL, archs="12.0f", fails=True).output
    assert "CUDA 12.8 cannot compile for '12.0f'" in refusal
    assert "extra.h: No such file" in build("else where", archs="8.0", fails=True).output
    assert f"CUDA_HOME is {tmp_path}/absent. Set it" in build("absent", LOCAL, fails=True).output
