"""CudaPtx and CudaCubin."""

load(":job.bzl", "output", "run_job")

def compile_device(ctx, job, environment):
    """Compiles a job for each of its gencodes.

    Args:
      ctx: the rule's.
      job: from `new_job`.
      environment: from `compile_environment`.

    Returns:
      struct(images, stubs, logs): dicts of File. `stubs` go by PTX target, and the
      others by gencode.
    """
    device = struct(images = {}, stubs = {}, logs = {})
    ptx = {}
    for gencode in job.gencodes:
        if gencode.source not in ptx:
            ptx[gencode.source] = _ptx(ctx, job, environment, gencode.source, device)
        if gencode.name.startswith("compute"):
            device.images[gencode.name] = ptx[gencode.source]
        elif gencode.name not in device.images:
            device.images[gencode.name] = _cubin(ctx, job, gencode, ptx[gencode.source], device)
    return device

def _ptx(ctx, job, environment, target, device):
    name = "compute_" + target
    files = {kind: output(ctx, job, "%s.%s" % (name, kind)) for kind in ["ptx", "stub", "log", "facts"]}
    run_job(
        ctx,
        job,
        step = "ptx",
        mnemonic = "CudaPtx",
        what = name,
        arguments = {"gencode": name} | {kind: file.path for kind, file in files.items()},
        inputs = [],
        outputs = files.values(),
        environment = environment,
    )
    device.stubs[target] = files["stub"]
    device.logs[name] = files["log"]
    job.records.append(files["facts"])
    return files["ptx"]

def _cubin(ctx, job, gencode, ptx, device):
    name = gencode.name
    files = {kind: output(ctx, job, "%s.%s" % (name, kind)) for kind in ["cubin", "log", "resources"]}
    arguments = {"gencode": name, "ptx": ptx.path, "source_gencode": "compute_" + gencode.source}
    run_job(
        ctx,
        job,
        step = "cubin",
        mnemonic = "CudaCubin",
        what = name,
        arguments = arguments | {kind: file.path for kind, file in files.items()},
        inputs = [ptx],
        outputs = files.values(),
    )
    device.logs[name] = files["log"]
    job.records.append(files["resources"])
    return files["cubin"]
