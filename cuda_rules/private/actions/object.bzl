"""All that the link needs of one source: its host objects and, by CudaFatbin, its fatbins."""

load("//cuda_rules/private:gencodes.bzl", "highest")
load("//cuda_rules/private:selection.bzl", "image_sets")
load(":device.bzl", "compile_device")
load(":host.bzl", "compile_host", "compile_host_only")
load(":job.bzl", "output", "run_job")

def compile_object(ctx, job, environment, host_environments):
    """Declares every action of one source in one variant.

    Args:
      ctx: the rule's.
      job: from `new_job`.
      environment: for the device passes.
      host_environments: for each host pass, by Python version or by "".

    Returns:
      struct(objects, fatbins, records). `objects` pairs each key of `host_environments` with its
      File, and `fatbins` each of the `image_sets`. All are tuples, so that they can enter a depset.
      With fatbins it also has `images`, which pairs each set with its gencodes, and `gaps`, the
      File with what the link must check.
    """
    if not job.gencodes:
        return struct(objects = (), fatbins = (), records = ())
    if not job.unit.has_device_code:
        objects = [(tag, compile_host_only(ctx, job, tag, env)) for tag, env in host_environments.items()]
        return struct(objects = tuple(objects), fatbins = (), records = tuple(job.records))
    device = compile_device(ctx, job, environment)

    # This path names no gencode, so the host object stays cached when the highest one changes.
    stub = output(ctx, job, "host.stub")
    ctx.actions.symlink(output = stub, target_file = device.stubs[highest(device.stubs)])
    objects, logs = [], {}
    for tag, host_environment in host_environments.items():
        file, logs = compile_host(ctx, job, tag, host_environment, stub)
        objects.append((tag, file))
    gaps = output(ctx, job, "gaps")
    fatbins = _fatbins(ctx, job, device, stub, logs | device.logs, gaps)
    return struct(
        objects = tuple(objects),
        fatbins = tuple(fatbins.items()),
        gaps = gaps,
        images = tuple([(wheel, tuple(names)) for wheel, names in image_sets(job.gencodes).items()]),
        records = tuple(job.records),
    )

def _fatbins(ctx, job, device, stub, logs, gaps):
    wheels = image_sets(job.gencodes)
    fatbins = {wheel: output(ctx, job, wheel + ".fatbin") for wheel in wheels}
    run_job(
        ctx,
        job,
        step = "fatbin",
        mnemonic = "CudaFatbin",
        what = "fatbin",
        arguments = {
            "fatbins": {fatbins[wheel].path: names for wheel, names in wheels.items()},
            "gaps": gaps.path,
            "host_stub": stub.path,
            "images": {name: file.path for name, file in device.images.items()},
            "logs": {name: file.path for name, file in logs.items()},
            "sources": {gencode.name: "compute_" + gencode.source for gencode in job.gencodes},
            "stubs": {"sm_" + target: file.path for target, file in device.stubs.items()},
        },
        inputs = [stub] + device.images.values() + device.stubs.values() + logs.values(),
        outputs = fatbins.values() + [gaps],
    )
    return fatbins
