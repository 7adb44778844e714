"""CudaFront and CudaHost."""

load(":job.bzl", "output", "run_job")

def compile_host(ctx, job, tag, environment, stub):
    """Compiles the host side of a source with device code.

    CudaHost sees neither the source nor its headers, so an edit to a kernel's body stops before it.

    Args:
      ctx: the rule's.
      job: from `new_job`.
      tag: the Python version, or "".
      environment: from `compile_environment`.
      stub: the File.

    Returns:
      The object, and the logs by pass.
    """
    front = {kind: output(ctx, job, "front%s.%s" % (tag, kind)) for kind in ["translation", "log"]}
    _run(ctx, job, "front", tag, environment, {}, front)
    host = {"object": output(ctx, job, "host%s.o" % tag), "log": output(ctx, job, "host%s.log" % tag)}
    _run(ctx, job, "host", tag, environment, {"stub": stub, "translation": front["translation"]}, host, job.unit.ambient)
    return host["object"], {"front": front["log"], "host": host["log"]}

def compile_host_only(ctx, job, tag, environment):
    """Like `compile_host`, for a source without device code. It is one action, with no log."""
    file = output(ctx, job, "host%s.o" % tag)
    _run(ctx, job, "host", tag, environment, {}, {"object": file})
    return file

def _run(ctx, job, step, tag, environment, inputs, outputs, tree = None):
    run_job(
        ctx,
        job,
        step = step,
        mnemonic = "Cuda" + step.capitalize(),
        what = "%s, Python %s" % (step, tag) if tag else step,
        arguments = {kind: file.path for kind, file in (inputs | outputs).items()},
        inputs = inputs.values(),
        outputs = outputs.values(),
        environment = environment,
        tree = tree,
    )
